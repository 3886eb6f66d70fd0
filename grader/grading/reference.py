"""Running the staff's own code in this process, to draw cases and learn their answers."""

import contextlib
import traceback
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from grader.core import draws, plain, values
from grader.core.cases import Case, Group, read_recording
from grader.core.compare import agree, parts
from grader.core.course import Assignment, digest, load
from grader.core.errors import UserError
from grader.core.numpy_releases import even_out_numpy
from grader.worker.copies import copy_of


def sources(assignment: Assignment) -> str:
    """A digest of the staff files that the recording is made from."""
    folder = assignment.private("")
    own = [folder / name for name in ("solution.py", "cases.py", "mistakes.toml")]
    return digest(
        [
            *filter(Path.exists, own),
            *sorted(folder.glob("methods/*.py")),
            *sorted(folder.parent.glob("*.py")),
        ]
    )


def draw_cases(assignment: Assignment, seed: int | None) -> list[Case]:
    """The hidden cases for a seed, or with None the public ones."""
    even_out_numpy()
    if not assignment.private("cases.py").exists():
        return []
    groups = vars(load(assignment.private("cases.py")))
    solution = load(assignment.private("solution.py"))
    public = [] if seed is None else read_recording(assignment).cases
    cases = []
    for name, group in groups.items():
        if not isinstance(group, Group):
            continue
        for function in group.functions:
            entropy = [zlib.crc32(f"{function} {name}".encode())]
            rng = np.random.default_rng(entropy if seed is None else [*entropy, 1, abs(seed)])
            draw = partial(_draw_group, assignment, solution, function, name, group, rng)
            drawn = draw()
            if seed is not None and not group.loose:
                seen = [case for case in public if case.function == function]
                drawn = _unrepeatable(drawn, draw, seen, rng)
            for number, case in enumerate(drawn, 1):
                case.number, case.hidden = number, seed is not None
            cases += drawn
    return cases


def _unrepeatable(
    drawn: list[Case], draw: Callable[[], list[Case]], public: list[Case], rng: np.random.Generator
) -> list[Case]:
    """A group of hidden cases whose answers no replay of the public ones gives, in any order.

    Counts, indices and zeros do recur. Then the group is shuffled, and opens with a run of one
    answer that is longer than the number of public cases with that answer.
    """
    if not all(any(same_answer(case, each) for each in public) for case in drawn) or not drawn:
        return drawn
    drawn = [drawn[at] for at in rng.permutation(len(drawn))]
    pool = list(drawn)
    # Each round adds a case, so some answer outnumbers its public ones within this many.
    for _ in range(len(public) + 1):
        for case in pool:
            needed = 1 + sum(same_answer(case, each) for each in public)
            if len(run := [each for each in pool if same_answer(case, each)][:needed]) == needed:
                return run + [each for each in drawn if each not in run]
        pool += draw()
    return drawn


def same_answer(one: Case, other: Case) -> bool:
    first, second = one.answers[0], other.answers[0]
    with np.errstate(invalid="ignore"):
        return all(agree(first, second, key, one) for key in {*parts(first), *parts(second)})


def _draw_group(
    assignment: Assignment,
    solution: ModuleType,
    function: str,
    name: str,
    group: Group,
    rng: np.random.Generator,
) -> list[Case]:
    about = " ".join((group.draw.__doc__ or "").split()).rstrip(".")
    if function not in assignment.settings.functions or not about:
        raise UserError(f"cases.py: {name} needs a docstring and a graded function.")
    with _blamed_on(f"cases.py: {name}"):
        drawn = list(group.draw(rng))
    if not all(isinstance(args, tuple) for args in drawn):
        raise UserError(f"cases.py: {name} has to yield tuples, such as `yield (x,)`.")
    cases = []
    for number, args in enumerate(drawn, 1):
        args = tuple(
            draws.taped(a) if isinstance(a, np.random.Generator) else plain.as_argument(a)
            for a in args
        )
        with _blamed_on(f"cases.py: {name}, as arguments of {function}"):
            names = assignment.parameters[function][: len(args)]
            packed = dict(zip(names, map(values.encode, args), strict=True))
        case = Case(function, name, number, about, packed, [], group.signless, group.loose)
        with _blamed_on(f"solution.py: {function} on the case {case.name} of cases.py"):
            case.answers = answers(getattr(solution, function), case)
        cases.append(case)
    return cases


@contextlib.contextmanager
def _blamed_on(place: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        line = traceback.extract_tb(error.__traceback__)[-1]
        at = f"{Path(line.filename).name}, line {line.lineno}"
        raise UserError(f"{place}: {type(error).__name__}: {error} ({at}).") from error


def answers(function: Callable[..., Any], case: Case) -> list[Any]:
    """What a function gives for each way of filling a matrix with draws."""
    readings = [case.args]
    if any(isinstance(arg, np.random.Generator) for arg in readings[0]) and not case.loose:
        readings.append([_by_columns(arg) for arg in case.args])
    return [as_plain(function(*args)) for args in readings]


def as_plain(value: Any) -> Any:
    return plain.flatten(values.decode(copy_of(value)))


def _by_columns(arg: Any) -> Any:
    if not isinstance(arg, np.random.Generator):
        return arg
    return draws.Draws(arg.bit_generator, getattr(arg, "tape", ()), by_columns=True)
