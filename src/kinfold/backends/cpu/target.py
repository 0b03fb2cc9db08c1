"""The vector registers of the CPU that Numba compiles for, and the tile shapes that fit them."""

import math
import platform

import numpy as np
from numba.core import codegen, config
from numpy.typing import DTypeLike

from kinfold.arrays import Array

_named = config.CPU_FEATURES
FEATURES = frozenset((codegen.get_host_cpu_features() if _named is None else _named).split(","))

AVX512 = {"+avx512f", "+avx512bw", "+avx512vl"} <= FEATURES
LANES = 16 if AVX512 else 8 if "+avx2" in FEATURES else 4  # float32 values in a register
TILE = 2 * LANES  # rows scored at once, one in each lane of two registers

# Centers scored at once. Their accumulators take half of the registers.
WIDE = 8 if AVX512 or platform.machine().lower() in ("arm64", "aarch64") else 4
NARROW = 4


def padded(count: int, multiple: int) -> int:
    return count + -count % multiple


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    raw = np.zeros(size + 32, dtype)
    skip = -raw.ctypes.data % 64 // raw.itemsize
    return raw[skip : skip + size].reshape(shape)
