"""Peak memory beyond the input, as tracemalloc sees it. The kernels allocate nothing themselves."""

import tracemalloc

import contenders
import workloads
from printing import header, row

header("workload", "input, bytes a row", "30 iterations", "default fit")
for name in workloads.WORKLOADS:
    rows, k, start = workloads.load(name)
    peaks = []
    for task in (contenders.lloyd, contenders.default):
        task("kinfold", rows[:: len(rows) // 20_000].copy(), k, start)()  # loads the kernels
        tracemalloc.start()
        task("kinfold", rows, k, start)()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        peaks.append(f"{peak / len(rows):.0f} ({peak / 1e6:.0f} MB)")
    row(name, rows[0].nbytes, *peaks)
