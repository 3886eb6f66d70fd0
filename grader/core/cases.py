"""Cases: inputs with their right answers, drawn by staff and recorded for students."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from grader.core import plain
from grader.core.course import Assignment
from grader.core.errors import UserError

FORMAT = 1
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


class Case(msgspec.Struct, eq=False):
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

    @property
    def name(self) -> str:
        return f"{self.group}-{self.number}"

    @property
    def args(self) -> list[Any]:
        """Fresh copies of the arguments."""
        return [plain.decode(value) for value in self.packed.values()]

    def __repr__(self) -> str:
        return f"<case {self.name} of {self.function}: {self.about}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self.packed:
            raise AttributeError(name)
        return plain.decode(self.packed[name])


class KnownMistake(msgspec.Struct):
    """What a mistake answers on each public case of its function: nothing, where it raises."""

    function: str
    label: str
    hint: str
    answers: list[list[Any]]
    # Groups on which its answers are rounding noise.
    erratic: list[str] = []


class HelperCall(msgspec.Struct):
    """A call that a correct method makes to another graded function on some public case."""

    function: str
    args: list[Any]
    answer: Any


class Recording(msgspec.Struct):
    """All that a student's machine knows of the solution. `sources` is a digest of its files."""

    format: int
    sources: str
    cases: list[Case]
    mistakes: list[KnownMistake]
    helper_calls: list[HelperCall]


def read_recording(assignment: Assignment) -> Recording:
    path = assignment.generated(RECORDING)
    try:
        stored = plain.decode(path.read_bytes())
        if stored["format"] > FORMAT:
            raise UserError(f"{path} was made by a newer Eigengrade: upgrade this one.")
        return msgspec.convert(stored, Recording)
    except (msgspec.DecodeError, LookupError, TypeError):
        raise UserError(f"{path} is damaged: run `grader build {assignment.name}`.") from None
