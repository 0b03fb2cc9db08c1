"""A kernel in a module of its own, imported afresh as each run of a program would."""

import errno
import importlib.util
import os
import sys
import tempfile

import pytest
from numba.core import caching, config


@pytest.fixture
def new_run(tmp_path, monkeypatch):
    source = tmp_path / "doubling.py"
    source.write_text("from kinfold.backends.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n")
    monkeypatch.setattr(config, "CACHE_DIR", "")

    def load():
        spec = importlib.util.spec_from_file_location("doubling", source)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        return module.double

    return load


@pytest.fixture
def last_resort(tmp_path, monkeypatch):
    """Files stand where the usual cache folders would go, which stops even root."""
    if sys.platform != "linux":
        pytest.skip("the user's cache is moved as on Linux")
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"kinfold-kernels-{os.getuid()}"


def compiles(double):
    assert double(2) == 4
    return bool(double.stats.cache_misses)


def test_only_the_first_run_compiles(new_run):
    assert [compiles(new_run()) for _ in range(2)] == [True, False]


def test_with_no_writable_package_or_home_a_private_folder_is_used(new_run, last_resort):
    assert [compiles(new_run()) for _ in range(2)] == [True, False]
    assert last_resort.stat().st_mode & 0o077 == 0
    assert config.CACHE_DIR == ""


def test_a_folder_that_others_can_write_to_is_not_trusted(new_run, last_resort):
    last_resort.mkdir()
    last_resort.chmod(0o777)
    assert compiles(new_run())
    assert not list(last_resort.iterdir())


def test_a_full_disk_costs_only_the_cache(new_run, monkeypatch):
    def save(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", save)
    assert compiles(new_run())


def test_code_filed_under_another_signature_is_not_run(new_run, tmp_path):
    double = new_run()
    assert (double(2), double(0.25)) == (4, 0.5)
    whole, fractional = sorted(tmp_path.glob("__pycache__/*.nbc"))
    fractional.write_bytes(whole.read_bytes())
    assert new_run()(0.25) == 0.5
