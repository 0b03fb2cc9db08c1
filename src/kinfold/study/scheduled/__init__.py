"""`fit` and `assign` under --scheduler: the rows stay in their files and on Dask's workers."""
