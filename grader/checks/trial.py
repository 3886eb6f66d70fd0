"""Calls to one student function, and the `student` that checks see."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.checks.asserts import Misshapen, assert_shape
from grader.core import draws, plain
from grader.core.cases import Case
from grader.core.compare import nearest, size
from grader.worker.channel import GARBLED, Stopped
from grader.worker.protocol import Raised, Reply

MAX_PRINTED = 1200
# What check code raises on a result of a form that it did not foresee.
UNFORESEEN = (ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError)


class StudentError(Exception):
    def __init__(self, raised: Raised):
        super().__init__(f"{raised.kind}: {raised.text}")
        self.raised = raised


class Trial:
    """Calls a function, remembers its outcome on each case, and notes what it did on the side."""

    def __init__(
        self, function: str, parameters: list[str], call: Callable[[str, list[bytes]], Reply]
    ):
        self.function, self._parameters, self._call = function, parameters, call
        self.outcomes: dict[Case, Any] = {}
        self._wanted: dict[Case, Any] = {}
        self.changed: set[str] = set()
        self.printed = ""
        self.stop: Stopped | None = None
        # None until it has been given a generator.
        self.draws: bool | None = None

    def outcome(self, case: Case) -> Any:
        """The plain value, or the `StudentError` or `Stopped` that came instead."""
        if case not in self.outcomes:
            try:
                self.outcomes[case] = self._send(list(case.packed.values()))[0]
            except (StudentError, Stopped) as error:
                self.outcomes[case] = error
        return self.outcomes[case]

    def wanted(self, case: Case) -> Any:
        """Of the case's right answers, the one nearest to the outcome."""
        if case not in self._wanted:
            self._wanted[case] = nearest(self.outcome(case), case.answers, case)
        return self._wanted[case]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Keywords go by position, since a student may rename a parameter."""
        args += tuple(kwargs[name] for name in self._parameters[len(args) :][: len(kwargs)])
        value, generators = self._send([plain.encode(arg) for arg in args])
        for position, arg in enumerate(args):
            if isinstance(arg, np.random.Generator) and len(generators.get(position, b"")) == 32:
                arg.bit_generator.state = draws.restore(generators[position]).bit_generator.state
        return _usable(value, None, "the result")

    def _send(self, args: list[bytes]) -> tuple[Any, dict[int, bytes]]:
        __tracebackhide__ = True
        try:
            reply = self._call(self.function, args)
            value = _decoded(reply)
        except Stopped as stop:
            self.stop = self.stop or stop
            raise
        self.printed = self.printed or reply.printed[:MAX_PRINTED]
        if reply.raised:
            raise StudentError(reply.raised)
        self.changed.update(name for at, name in enumerate(self._parameters) if at in reply.changed)
        for state in reply.generators.values():
            self.draws = self.draws or not any(state in arg for arg in args)
        return value, reply.generators


def _decoded(reply: Reply) -> Any:
    try:
        value = plain.decode_untrusted(reply.value)
    except ValueError:
        raise Stopped("garbled reply", GARBLED) from None
    return (
        {key: _real(each) for key, each in value.items()}
        if isinstance(value, dict)
        else _real(value)
    )


def _real(value: Any) -> Any:
    """Truth values count as numbers, and an imaginary part that is rounding noise is dropped."""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "bc":
        return value
    if value.dtype.kind == "b":
        return value.astype(int)
    return value.real if size(value.imag) <= 1e-9 * size(value.real) else value


class Student:
    """The `student` fixture.

    `got, want = student(case)` gives the student's answer and the right one, shapes checked.
    `student.name(...)` calls the function under test with any arguments.
    """

    def __init__(self, trial: Trial):
        vars(self).update({"_trial": trial, trial.function: trial})

    def __call__(self, case: Case) -> tuple[Any, Any]:
        __tracebackhide__ = True
        trial = vars(self)["_trial"]
        if isinstance(got := trial.outcome(case), Exception):
            raise got.with_traceback(None)
        want = trial.wanted(case)
        return _usable(got, want, "the result"), want


class Entries(dict[str, Any]):
    """A returned dict. A bad entry fails only the checks that look at it."""

    want: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        __tracebackhide__ = True
        if key not in self:
            raise Misshapen(f"Expected the result to have the key `{key}`.")
        return _usable(super().__getitem__(key), self.want.get(key), f"`{key}`")


def _usable(got: Any, want: Any, what: str) -> Any:
    __tracebackhide__ = True
    if isinstance(got, dict) and not isinstance(want, np.ndarray):
        entries = Entries(plain.as_scalars(got))
        entries.want = want or {}
        return entries
    if isinstance(got, np.ndarray | np.generic) and not isinstance(want, dict):
        if isinstance(want, np.ndarray):
            assert_shape(got, want.shape, what)
        return plain.as_scalars(got.copy())
    if isinstance(got, str) and isinstance(want, str | None):
        return got
    expected = "a dict" if isinstance(want, dict) else "numbers"
    raise Misshapen(f"Expected {what} to be {expected}, but got {kind_of(got)}.")


def kind_of(value: Any) -> str:
    if isinstance(value, plain.Opaque):
        return value.what
    kinds: dict[type, str] = {dict: "a dict", str: "a string", list: "a sequence of unlike things"}
    return "None" if value is None else kinds.get(type(value), "numbers")
