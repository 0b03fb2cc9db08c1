"""One coder for each kind of column: fitted on parsed values, it turns them into features."""
