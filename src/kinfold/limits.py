"""The largest input that kinfold accepts. Each limit sits well above real use; past it, refusal is quick."""

MAX_COLUMNS = 10_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_TABLE_K = 1_000
MAX_UNPACKED_WORKBOOK_BYTES = 2**31
MAX_UNPACKED_MODEL_BYTES = 2**30
MAX_MODEL_JSON_BYTES = 2**27
MAX_ASSUMPTIONS_BYTES = 2**20
MAX_ASSUMPTION_WORDS = 5_000
