"""Answers that are off by a factor or a term, named after the arguments where that fits."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.core.cases import Case
from grader.core.compare import same, size
from grader.core.messages import msg
from grader.diagnosis.finding import MIN_EVIDENCE, Cause, Pair

MULTIPLES = {
    2: msg("twice"),
    0.5: msg("half of"),
    100: msg("100 times"),
    4: msg("four times"),
    0.25: msg("a quarter of"),
}
FACTORS: dict[str, Callable[[Any], Any]] = {
    "{0}": lambda q: q,
    "sqrt({0})": np.sqrt,
    "{0} ** 2": np.square,
    "{0} / ({0} - 1)": lambda q: q / (q - 1),
    "({0} + 1) / {0}": lambda q: (q + 1) / q,
    "sqrt({0} / ({0} - 1))": lambda q: np.sqrt(q / (q - 1)),
}


def _informative(pairs: list[Pair]) -> list[Pair]:
    """Without the cases on which both are zero or infinite, where any factor would fit."""
    return [each for each in pairs if size(each.want) > 1e-10 or not same(each.got, each.want)]


def factor(pairs: list[Pair]) -> Cause | None:
    pairs = _informative(pairs)
    factors = []
    for each in pairs:
        factors.append(np.sum(each.got * each.want).real / np.sum(each.want**2).real)
        if (
            not factors[-1]
            or not same(each.got, each.want * factors[-1])
            or not np.isfinite(factors[-1])
        ):
            return None
    if len(pairs) < MIN_EVIDENCE:
        return None
    found = np.array(factors)
    if _is_constant(found):
        times = MULTIPLES.get(round(factors[0], 6), msg("a constant multiple of"))
        return Cause(
            "constant factor", msg("is {times} what is asked: check the constants", times=times)
        )
    for name, values in _quantities([each.case for each in pairs]):
        for form, of in FACTORS.items():
            for word, expected in ((msg("large"), of(values)), (msg("small"), 1 / of(values))):
                if np.allclose(found, expected, rtol=1e-6, atol=0):
                    text = msg(
                        "is too {word} by the factor `{factor}`: check its scaling",
                        word=word,
                        factor=form.format(name),
                    )
                    return Cause(f"factor {form.format(name)}", text)
    if sum(each.want.size > 1 for each in pairs) >= MIN_EVIDENCE:
        return Cause(
            "scaled", msg("is right up to a factor that depends on the input: check its scaling")
        )
    return None


def offset(pairs: list[Pair]) -> Cause | None:
    pairs = [each for each in pairs if each.want.size and np.isfinite(each.want).all()]
    found = np.array([np.mean(each.got - each.want * 1.0).real for each in pairs])
    if len(pairs) < MIN_EVIDENCE or not np.isfinite(found).all():
        return None
    if not all(same(each.got, each.want + shift) for each, shift in zip(pairs, found)):
        return None
    word = msg("large") if found.sum() > 0 else msg("small")
    if _is_constant(found):
        if np.isclose(abs(found[0]), 1):
            return Cause(
                "off by one",
                msg("is always too {word} by one: check where counting starts", word=word),
            )
        return Cause(
            "constant offset",
            msg("is too {word} by a constant: a term is missing or extra", word=word),
        )
    for name, values in _quantities([each.case for each in pairs]):
        for written, term in ((name, values), (f"{name} ** 2", values**2)):
            if np.allclose(abs(found), term, rtol=1e-6):
                return Cause(
                    f"offset {written}",
                    msg("is too {word} by `{written}`", word=word, written=written),
                )
    if sum(each.want.size > 1 for each in pairs) >= MIN_EVIDENCE:
        return Cause(
            "offset", msg("is off by the same amount in every entry: a term is missing or extra")
        )
    return None


def _is_constant(values: Any) -> bool:
    return bool(np.ptp(values) <= 1e-5 * abs(values[0]) and values[0])


def _quantities(cases: list[Case]) -> Iterator[tuple[str, Any]]:
    """Numbers that a student might multiply by: scalar arguments, and the sizes of arrays."""
    for name in cases[0].packed:
        values: list[Any] = [getattr(case, name, None) for case in cases]
        if all(isinstance(value, int | float) for value in values):
            yield name, np.array(values, dtype=float)
        elif all(isinstance(value, np.ndarray | list) for value in values):
            for axis, lengths in enumerate(zip(*map(np.shape, values))):
                yield f"{name}.shape[{axis}]" if axis else f"len({name})", np.array(lengths, float)
