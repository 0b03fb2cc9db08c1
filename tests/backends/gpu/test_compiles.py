"""The interpreter accepts code that the compiler does not, and knows nothing of a card's limits."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("capability", "kilobytes"), [(86, 99), (90, 227)])
def test_every_kernel_compiles_within_the_shared_memory(capability, kilobytes):
    command = [sys.executable, Path(__file__).with_name("compile_only.py"), str(capability)]
    shared, *kernels = subprocess.check_output(command, env=os.environ | {"TRITON_INTERPRET": "0"}).split()
    assert len(kernels) == 11
    assert int(shared) <= kilobytes * 1024
