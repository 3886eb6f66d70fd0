"""What tests may take an object's word for: only what they asked of the solution's objects.

An object could otherwise agree with everything. So a question that the solution answered with
plain data is answered from the data that the student's object holds, in this process.
"""

import functools
import operator
from typing import Any

from grader.boundary.handles import is_handle
from grader.boundary.operations import ARITHMETIC, COMPARISONS
from grader.core.values import kinds

JUDGED = COMPARISONS | ARITHMETIC | {"__bool__", "__contains__"}

# These have no reflected form to fall back on.
WHOLE: dict[str, Any] = {
    "__getattr__": getattr,
    "__bool__": bool,
    "__contains__": operator.contains,
}


class NotPlainData(AssertionError):
    pass


class Permits:
    """With no `allowed` set, all is allowed: that is how the solution's questions are recorded."""

    def __init__(self, allowed: frozenset[str] | None = None):
        self.allowed = allowed
        self.used: set[str] = set()

    def grant(self, permit: str) -> bool:
        self.used.add(permit)
        return self.allowed is None or permit in self.allowed


def needed(operation: str, args: tuple[Any, ...]) -> str | None:
    """The permit for an operation on a student's object, if it needs one."""
    if operation in JUDGED:
        return " ".join([operation, *("object" if is_handle(arg) else "data" for arg in args[:1])])
    if operation == "__getattr__" and args[0] in _methods_of_data(len(kinds.BY_CLASS)):
        return f"method {args[0]}"
    return None


@functools.cache
def _methods_of_data(count: int) -> set[str]:
    """Such as `equals`, `all` and `startswith`. `count` grows as libraries are loaded."""
    classes = [*kinds.BY_CLASS, bytes, float]
    methods = (name for cls in classes for name in dir(cls) if callable(getattr(cls, name, None)))
    return {name for name in methods if name[0] != "_"}


def answer_from_data(operation: str, handle: Any, data: Any, args: tuple[Any, ...]) -> Any:
    __tracebackhide__ = True
    if data is not NotImplemented and not is_handle(data):
        if operation in WHOLE:
            return WHOLE[operation](data, *args)
        return getattr(data, operation, lambda *_: NotImplemented)(*args)
    if operation == "__getattr__":
        raise AttributeError(f"{type(handle).__name__!r} object has no attribute {args[0]!r}")
    if operation in ("__eq__", "__ne__"):
        return NotImplemented
    name = type(handle).__name__[:40]
    raise NotPlainData(f"Expected plain data, such as a number, but got an object of type {name}.")
