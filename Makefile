PYTHON ?= python3
BIN := .venv/bin

OTHER_CPUS := test-generic $(if $(shell grep -s -m 1 avx2 /proc/cpuinfo),test-avx2)

.PHONY: demo test test-generic test-avx2

demo: .venv/.demo
	$(BIN)/python examples/penguins.py demo

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2
	$(MAKE) -j 2 $(OTHER_CPUS)

# The kernels take their shape from the CPU, so they are also tested as compiled for narrower ones.
test-generic:
	NUMBA_CPU_NAME=generic $(BIN)/pytest -p no:cacheprovider tests/backends/test_kernels.py

test-avx2:
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma $(BIN)/pytest -p no:cacheprovider tests/backends/test_kernels.py

.venv/.pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	touch $@

.venv/.demo: pyproject.toml .venv/.pip
	$(BIN)/pip install --quiet --editable . --group demo
	touch $@

.venv/.test: pyproject.toml .venv/.pip
	$(BIN)/pip install --quiet --editable ".[text]" --group test
	touch $@
