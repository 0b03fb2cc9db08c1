"""A table that lies in several files: a folder, or a pattern such as parts/*.parquet."""
