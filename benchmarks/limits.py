"""Measures this machine's memory bandwidth and float32 arithmetic, on all cores."""

import json
import timeit

import numpy as np

tall, square = np.ones((2**17, 1024), np.float32), np.ones((2048, 2048), np.float32)
reading = min(timeit.repeat(lambda: tall @ tall[0], number=1, repeat=7))
multiplying = min(timeit.repeat(lambda: square @ square, number=1, repeat=7))
print(json.dumps({"bytes": tall.nbytes / reading, "flops": 2 * len(square) ** 3 / multiplying}))
