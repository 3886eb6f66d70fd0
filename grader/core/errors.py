"""Errors that a person can act on."""

from grader.core.messages import msg


class UserError(Exception):
    """Bad input or misuse. The command prints the message and exits with status 2."""


class CheckError(Exception):
    """A check's own code raised. That is its author's fault, and is never charged to a student."""


class NotASubmission(UserError):
    """A file that cannot be graded at all. In a batch it goes on the needs-attention list."""


def about(file: object, error: Exception) -> str:
    return msg("{file}: {problem}", file=file, problem=str(error))
