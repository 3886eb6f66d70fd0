"""Errors that a person can act on."""


class UserError(Exception):
    """Bad input or misuse. The command prints the message and exits with status 2."""


class NotASubmission(UserError):
    """A file that cannot be graded at all. In a batch it goes on the needs-attention list."""
