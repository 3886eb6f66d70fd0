"""Cases: inputs with their right answers, drawn by staff and recorded for students."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from grader.core import values
from grader.core.course import Assignment
from grader.core.errors import UserError
from grader.core.messages import msg
from grader.core.values.codec import Encoder

FORMAT = 2
RECORDING = "recorded.msgpack"

Draw = Callable[[np.random.Generator], Iterable[tuple[Any, ...]]]


@dataclass(frozen=True)
class Group:
    """Inputs of one kind. See `cases`."""

    draw: Draw
    functions: tuple[str, ...]
    signless: tuple[str, ...]
    loose: tuple[str, ...]


def cases(
    *functions: str, signless: Iterable[str] = (), loose: Iterable[str] = ()
) -> Callable[[Draw], Group]:
    """Mark a generator that takes `rng` and yields argument tuples for these functions.

    Its docstring completes "when ...". Correct methods may differ in the signs of the `signless`
    result keys and in the values of the `loose` ones, so diagnosis ignores those differences.
    A result that is not a dict has the key "".
    """
    return lambda draw: Group(draw, functions, tuple(signless), tuple(loose))


class Case(msgspec.Struct, eq=False, dict=True):
    """One call. Its arguments are attributes, by the names in the signature: `case.X`."""

    function: str
    group: str
    number: int
    about: str
    packed: dict[str, bytes]
    # One answer for each way of filling a matrix with draws from a generator among the arguments.
    answers: list[Any]
    signless: tuple[str, ...] = ()
    loose: tuple[str, ...] = ()
    hidden: bool = False
    # For a public case: what correct methods compute on the way. See `repair/landmarks.py`.
    landmarks: bytes = b""

    @property
    def name(self) -> str:
        return f"{self.group}-{self.number}"

    @cached_property
    def max_bytes(self) -> int:
        """An answer that is larger than this cannot be right, and is not even sent."""
        return (1 << 20) + 8 * len(values.encode(self.answers))

    @property
    def args(self) -> list[Any]:
        """Fresh copies of the arguments."""
        return [values.decode(value) for value in self.packed.values()]

    def __repr__(self) -> str:
        return f"<case {self.name} of {self.function}: {self.about}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self.packed:
            raise AttributeError(name)
        return values.decode(self.packed[name])


class KnownMistake(msgspec.Struct):
    """What a mistake answers on each public case of its function: nothing, where it raises."""

    function: str
    label: str
    hint: str
    answers: list[list[Any]]
    # Groups on which its answers are rounding noise.
    erratic: list[str] = []
    # False where it does another task, which keeps no share of the points.
    is_slip: bool = True


class HelperCall(msgspec.Struct):
    """A call that a correct method makes to another graded function on some public case."""

    function: str
    args: list[Any]
    answer: Any


class RecordedTest(msgspec.Struct):
    """An ordinary pytest test that the solution passes. `key` finds it in its file."""

    key: str
    name: str
    function: str
    points: float
    sentence: str
    guards: str | None
    # The graded names that it uses, and what it asked of the solution's objects.
    uses: list[str]
    permits: list[str]

    @property
    def hidden(self) -> bool:
        return self.key.startswith("solutions/")

    def protects(self, checks: Iterable[str]) -> list[str]:
        """Those that fail with it: itself, or the one that it guards with all its parameters."""
        if self.guards is None:
            return [self.name]
        return [each for each in checks if self.guards in (each, each.partition("[")[0])]


class Recording(msgspec.Struct):
    """All that a student's machine knows of the solution. `sources` is a digest of its files."""

    format: int
    sources: str
    cases: list[Case]
    mistakes: list[KnownMistake]
    helper_calls: list[HelperCall]
    # The public pytest tests, and a digest of their files.
    tests: list[RecordedTest] = []
    test_files: str = ""
    # How many operations the solution of each function has.
    sizes: dict[str, int] = {}


def encode_records(records: Any) -> bytes:
    """A recording or its parts, each record as a dict of its fields."""
    return Encoder(msgspec.structs.asdict).encode(records)


def read_recording(assignment: Assignment) -> Recording:
    path = assignment.generated(RECORDING)
    try:
        stored = values.decode(path.read_bytes())
        if stored["format"] > FORMAT:
            raise UserError(
                msg("{path} was made by a newer Eigengrade: upgrade this one.", path=path)
            )
        return msgspec.convert(stored, Recording)
    except (msgspec.DecodeError, LookupError, TypeError, ValueError):
        raise UserError(
            msg("{path} is damaged: run `grader build {name}`.", path=path, name=assignment.name)
        ) from None
