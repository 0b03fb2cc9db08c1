"""Compile each kernel for a card that need not be here, and print the most shared memory that one takes."""

import sys
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from kinfold.backends.gpu import card


def main(capability):
    shared = {}

    def compile_only(kernel, on, programs, *arguments, **options):
        compiled = kernel.warmup(*arguments, grid=(programs,), enable_fp_fusion=True, **options)
        shared[compiled.name] = max(compiled.metadata.shared, shared.get(compiled.name, 0))

    driver = SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
    )
    triton.runtime.driver.set_active(driver)
    # These modules take the two names as they load.
    with patch.multiple(card, launch=compile_only, is_roomy=lambda on: capability == 90):
        from kinfold.backends.gpu import moments, passes, rows, silhouette, storage

    cases = [(3, torch.float64), (128, torch.float32), (256, torch.float32), (300, torch.float32)]
    for d, dtype in cases if capability != 90 else cases[2:]:
        values = torch.ones(40, d, dtype=dtype)
        extras = (values[:, 0].double(), values[:, 0].clone()) if d == 3 else ()
        stored = storage.Storage(values, values.device, *extras)
        passes.Passes(stored, 300, d == 3, moments.Moments(1.0, torch.ones(d + 2).double(), 2))._launch()
    moments.measure_moments(stored)
    measured = rows.GpuRows(stored, "euclidean", card.to_host)
    measured.squared_gaps(values.double(), torch.zeros(40, dtype=torch.int32))
    next(measured.cost_tables(values))
    with patch.object(silhouette, "finish_means"):
        silhouette.silhouette_means(stored, np.arange(40) % 2, "euclidean", dtype)
    print(max(shared.values()), *sorted(shared))


if __name__ == "__main__":
    main(int(sys.argv[1]))
