"""The Dask back end: the in-memory kernels, run on each partition where it lies."""
