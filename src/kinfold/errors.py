"""The error that a user can put right."""


class InputError(ValueError):
    """Bad input. The message names the cause, the offending value and the remedy."""


class NoRowsError(InputError):
    """A file with no data rows, which is no fault in one part of many."""
