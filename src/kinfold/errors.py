"""The error that a user can put right."""


class InputError(ValueError):
    """Bad input. The message names the cause, the offending value and the remedy."""
