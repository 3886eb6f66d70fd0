"""When two numerical results count as the same."""

from typing import Any

import numpy as np

from grader.core import values
from grader.core.cases import Case

RTOL = 1e-6
ABSENT = object()


def size(numbers: Any) -> float:
    """The largest finite magnitude."""
    magnitudes = np.abs(numbers)
    largest = np.maximum.reduce(magnitudes, None, initial=0)
    return float(
        largest if largest < np.inf else magnitudes[np.isfinite(magnitudes)].max(initial=0)
    )


def within(got: Any, want: Any, tolerance: float) -> bool:
    """For arrays of one shape. Infinities have to be equal, and NaN equals nothing."""
    near = np.abs(got - want) <= tolerance
    return np.count_nonzero(near) == near.size or bool((near | (got == want)).all())


def same(got: Any, want: Any) -> bool:
    """Whether two plain values show the same behaviour, NaN and all."""
    if isinstance(got, np.ndarray | np.generic) and isinstance(want, np.ndarray | np.generic):
        if got.shape != want.shape:
            return False
        gaps = np.abs(np.subtract(got, np.multiply(want, 1.0)))
        tolerance = RTOL * size(want) + 1e-11
        if (worst := gaps.max(initial=0)) == worst:
            return bool(worst <= tolerance)
        return bool(((gaps <= tolerance) | (got == want) | (np.isnan(got) & np.isnan(want))).all())
    if isinstance(got, list) and isinstance(want, list):
        return len(got) == len(want) and all(map(same, got, want))
    if type(got) is not type(want) or isinstance(got, np.ndarray):
        return False
    if isinstance(got, dict):
        return got.keys() == want.keys() and all(same(got[key], want[key]) for key in want)
    if got is ABSENT:
        return True
    if isinstance(got, str | set | frozenset):
        return bool(got == want)
    return isinstance(got, values.Opaque) or values.encode(got) == values.encode(want)


def parts(value: Any) -> dict[str, Any]:
    """A dict's entries, or the whole value under the key ""."""
    return value if isinstance(value, dict) else {"": value}


def part(value: Any, key: str, case: Case) -> Any:
    """One entry, without the signs where those are free."""
    found = parts(value).get(key, ABSENT)
    return np.abs(found) if key in case.signless and isinstance(found, np.ndarray) else found


def agree(got: Any, want: Any, key: str, case: Case) -> bool:
    return key in case.loose or same(part(got, key, case), part(want, key, case))


def nearest(got: Any, answers: list[Any], case: Case) -> Any:
    """The answer that shares the most entries with `got`."""
    if len(answers) == 1:
        return answers[0]
    return max(answers, key=lambda want: sum(agree(got, want, key, case) for key in parts(want)))
