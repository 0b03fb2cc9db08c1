"""Tables: read as people save them, parsed column by column, planned and encoded."""
