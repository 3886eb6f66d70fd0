"""The marker that turns a pytest test into a check."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Test = TypeVar("Test", bound=Callable[..., None])


@dataclass(frozen=True)
class Marker:
    function: str
    points: float
    groups: tuple[str, ...]
    guards: str | None
    is_identity: bool

    def covers(self, group: str) -> bool:
        return not self.groups or group in self.groups


def check(
    function: str,
    points: float = 0,
    *,
    on: str = "",
    guards: str | None = None,
    identity: bool = False,
) -> Callable[[Test], Test]:
    """Award `points` to `function` if the test passes on all of its cases.

    `on` narrows the cases to some groups, separated by spaces. A hidden test has no points of its
    own: it `guards` those of the public test that it names, so the total is the same everywhere.
    An `identity` is a test that uses no reference value.
    """

    def mark(test: Test) -> Test:
        vars(test)["check"] = Marker(function, points, tuple(on.split()), guards, identity)
        return test

    return mark
