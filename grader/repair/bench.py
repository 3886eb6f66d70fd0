"""What the search needs from the engine: a way to try code on probes, which are cases or tests."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

from grader.core.digest import Digest
from grader.repair.edits import Seen
from grader.repair.lines import Lines
from grader.repair.slips import Slip
from grader.worker.protocol import Install


class Mark(NamedTuple):
    """How one variant did on one probe."""

    is_right: bool
    # Higher if more of it is right. It steers the search, and proves nothing.
    closeness: float
    # What it cost, in units of about a microsecond, and the steps that the worker counted.
    work: int
    steps: int
    # Equal for variants that behaved alike.
    behaviour: Hashable
    # How many entries of the result are right.
    right_parts: int = 0
    # Slips that give this very outcome when they are made in a correct method.
    likely: frozenset[Slip] = frozenset()


class Observation(NamedTuple):
    mark: Mark
    seen: Seen
    # The line that raised, if any did.
    raised_at: int | None


class Bench(Protocol):
    # How many probes there are, the cheapest first, and strings that the result has to hold.
    probes: int
    words: Sequence[str]

    def install(self, code: Install) -> None: ...

    def observe(self, probe: int, max_steps: int) -> Observation:
        """Run code that `switch.watched` made."""

    def run(self, variants: list[int], probes: list[int], max_steps: int) -> list[list[Mark]]:
        """For each variant, a mark for each probe."""

    def passes(self, lines: Lines) -> bool:
        """Whether it passes the public checks themselves. Only this proves a repair."""

    def is_known(self, probe: int, value: Digest) -> bool | None:
        """Whether a correct method computes this value on the way. None if none was recorded."""
