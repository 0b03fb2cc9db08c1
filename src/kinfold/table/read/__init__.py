"""Files and frames to tables of data rows."""

from kinfold.table.read.sources import read_batches, read_table

__all__ = ["read_batches", "read_table"]
