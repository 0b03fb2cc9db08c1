"""The in-memory back end: Numba kernels on explicit vectors, for dense and sparse rows."""
