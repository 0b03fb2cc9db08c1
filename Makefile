PYTHON ?= python3
BIN := .venv/bin

OTHER_CPUS := test-generic $(if $(shell grep -s -m 1 avx2 /proc/cpuinfo),test-avx2)

.PHONY: demo test test-generic test-avx2 test-install test-lowest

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

# From a wheel and from a git URL, with and without each extra. Python 3.11 and 3.13 must be on the PATH.
test-install: .venv/.test
	$(BIN)/pytest tests/install/stranger.py

# The oldest versions that pyproject.toml allows, but for the gpu extra, which needs a card to mean much.
test-lowest: .venv/.test
	$(BIN)/uv venv --clear --python 3.11 .venv-lowest
	$(BIN)/uv pip install --python .venv-lowest --resolution lowest-direct --editable ".[dask,text]"
	$(BIN)/uv pip install --python .venv-lowest --group suite
	.venv-lowest/bin/pytest -n 2

.venv/.pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	touch $@

.venv/.demo: pyproject.toml .venv/.pip
	$(BIN)/pip install --quiet --editable . --group demo
	touch $@

.venv/.test: pyproject.toml .venv/.pip
	$(BIN)/pip install --quiet --editable ".[dask,gpu,text]" --group test
	touch $@
