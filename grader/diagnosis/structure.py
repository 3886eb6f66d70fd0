"""Exact relations between a wrong answer and the right one, for mistakes that nobody listed.

A relation is reported only if it holds on every case, so it is a fact and not a guess. Its text
holds no number of the student's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.core.compare import same
from grader.core.messages import msg
from grader.diagnosis.amounts import factor, offset
from grader.diagnosis.finding import MIN_EVIDENCE, Cause, Pair

Relation = tuple[str, str, Callable[[Any, Any], Any]]


def _sorted(values: Any, axis: int | None) -> Any:
    return np.sort(values.real, axis=axis)


def _row_multiples(got: Any, want: Any) -> bool:
    factors = np.sum(got * want, axis=1, keepdims=True) / np.sum(want * want, axis=1, keepdims=True)
    return got.ndim == 2 and same(got, want * factors) and bool(factors.all())


def _only_first(got: Any, want: Any) -> bool:
    return same(got[0], want[0]) and got[0].any() and not got[1:].any()


def _block(whole: Any, piece: Any, from_end: bool = False) -> Any:
    cuts = [slice(m - n, m) if from_end else slice(n) for m, n in zip(whole.shape, piece.shape)]
    return whole[tuple(cuts)]


# fmt: off
SHAPES: list[Relation] = [
    ("extra axis", msg("has the right numbers but the wrong shape: an axis of length 1 is added or missing"),
     lambda g, w: same(g.squeeze(), w.squeeze())),
    ("transposed", msg("is transposed: rows and columns have changed places"), lambda g, w: same(g.T, w)),
    ("reshaped", msg("has the right numbers in the wrong shape"), lambda g, w: same(g.ravel(), w.ravel())),
    ("returns more than asked", msg("holds the answer as its first item, but should be that alone"),
     lambda g, w: same(g[0], w)),
    ("returns more than asked", msg("holds the answer as its last item, but should be that alone"),
     lambda g, w: same(g[-1], w)),
    ("diagonal matrix", msg("is a matrix with the answer on its diagonal"),
     lambda g, w: g.ndim == 2 and same(np.diag(g), w)),
    ("not summed", msg("still has to be summed: it holds the separate terms"),
     lambda g, w: same(g.sum(), w) or same(g.sum(-1), w) or same(g.sum(0), w)),
    ("not averaged", msg("still has to be averaged: it holds the separate terms"),
     lambda g, w: same(g.mean(), w) or same(g.mean(-1), w) or same(g.mean(0), w)),
    ("summed", msg("is the sum of values that should be returned one by one"), lambda g, w: same(g, w.sum())),
    ("averaged", msg("is the mean of values that should be returned one by one"), lambda g, w: same(g, w.mean())),
    ("only one entry", msg("is only the first of the entries asked for"), lambda g, w: same(g.squeeze(), w[0])),
    ("only one entry", msg("is only the last of the entries asked for"), lambda g, w: same(g.squeeze(), w[-1])),
    ("too many entries", msg("starts with the right values but has too many: check where it is cut off"),
     lambda g, w: same(_block(g, w), w)),
    ("too many entries", msg("ends with the right values but has extra ones at the start"),
     lambda g, w: same(_block(g, w, True), w)),
    ("too few entries", msg("has the right values but stops too early: check the end of the range"),
     lambda g, w: same(g, _block(w, g))),
    ("too few entries", msg("has the right values but lacks the first: check the start of the range"),
     lambda g, w: same(g, _block(w, g, True))),
]
VALUES: list[Relation] = [
    ("transposed", msg("is transposed: rows and columns have changed places"), lambda g, w: same(g.T, w)),
    ("reversed", msg("is in reverse order"), lambda g, w: same(g[::-1], w)),
    ("reversed", msg("has its columns in reverse order"), lambda g, w: same(g[:, ::-1], w)),
    ("shifted by one", msg("has the right values, shifted by one position: check the indices"),
     lambda g, w: len(w) > 1 and (same(g[1:], w[:-1]) or same(g[:-1], w[1:]))),
    ("wrong order", msg("has the right entries in another order: check what is sorted, and how"),
     lambda g, w: same(_sorted(g, 0), _sorted(w, 0))),
    ("wrong order", msg("has the right numbers in the wrong places: check the axes and the order"),
     lambda g, w: same(_sorted(g, None), _sorted(w, None))),
    ("wrong sign", msg("has the opposite sign"), lambda g, w: same(-g, w)),
    ("some signs", msg("has the right size but not always the right sign: check absolute values"),
     lambda g, w: same(abs(g), abs(w))),
    ("squared", msg("is the square of what is asked"), lambda g, w: same(g, w**2)),
    ("square root", msg("is the square root of what is asked"), lambda g, w: same(g**2, w)),
    ("upside down", msg("is the reciprocal of what is asked: a fraction is upside down"),
     lambda g, w: same(1 / g, w)),
    ("complement", msg("is one minus what is asked"), lambda g, w: same(1 - g, w)),
    ("running total", msg("is a running total of the values asked for"), lambda g, w: same(g, w.cumsum(0))),
    ("whole numbers", msg("has lost its fractions: look for `//` or an integer array"),
     lambda g, w: same(g, np.trunc(w)) or same(g, np.floor(w))),
    ("rounded", msg("is rounded: return full precision"),
     lambda g, w: any(same(g, w.round(digits)) for digits in range(6))),
    ("only the first filled", msg("is right in its first entry and 0 in all others: check the index, and where the loop ends or returns"),
     _only_first),
    ("only the last filled", msg("is right in its last entry and 0 in all others: check the index, and what stands inside the loop"),
     lambda g, w: _only_first(g[::-1], w[::-1])),
    ("one entry repeated", msg("repeats one right entry throughout: check what changes from one pass of the loop to the next"),
     lambda g, w: any(same(g, np.broadcast_to(w[end], w.shape)) for end in (0, -1))),
]
ENDS: list[Relation] = [
    ("first entry", msg("is right except for its first entry: check how it starts"),
     lambda g, w: len(w) > 1 and same(g[1:], w[1:])),
    ("last entry", msg("is right except for its last entry: check where the loop or slice ends"),
     lambda g, w: len(w) > 1 and same(g[:-1], w[:-1])),
]
SCALINGS: list[Relation] = [
    ("rows not normalised", msg("has rows that are multiples of the right ones: check how each is scaled"),
     _row_multiples),
    ("columns not normalised", msg("has columns that are multiples of the right ones: check how each is scaled"),
     lambda g, w: _row_multiples(g.T, w.T)),
    ("constant row added", msg("is off by the same vector in every row: check what is added or subtracted"),
     lambda g, w: g.ndim == 2 and same(g - g[0] + w[0], w)),
]
# fmt: on


# The relations that are still telling when they come on top of a known mistake.
FIRM = ("extra axis", "transposed", "reversed", "wrong sign", "squared", "square root", "factor",
        "constant factor", "constant offset", "offset ")  # fmt: skip


def relation(pairs: list[Pair], strict: bool = False) -> Cause | None:
    """The text completes a sentence about the result."""
    found = _relation(pairs)
    return None if strict and found and not found.label.startswith(FIRM) else found


def _relation(pairs: list[Pair]) -> Cause | None:
    if len(pairs) < MIN_EVIDENCE or not all(
        isinstance(each.got, np.ndarray) and isinstance(each.want, np.ndarray) for each in pairs
    ):
        return None
    if any(each.got.shape != each.want.shape for each in pairs):
        return _first(SHAPES, pairs)
    # Small whole numbers coincide too easily for anything but an offset to mean much.
    if all(each.want.dtype.kind == "i" and each.want.size == 1 for each in pairs):
        return offset(pairs)
    # An error that shows in a few cases only may fall on an end by chance.
    ends = [] if any(same(each.got, each.want) for each in pairs) else ENDS
    found = _first(VALUES + ends, pairs) or factor(pairs) or offset(pairs)
    return found or _first(SCALINGS, pairs)


def _first(relations: list[Relation], pairs: list[Pair]) -> Cause | None:
    wrong = [each for each in pairs if not same(each.got, each.want)]
    if relations is not SHAPES:
        # A single row is a multiple, a shift and a reordering of anything.
        wrong = [each for each in wrong if each.want.ndim < 2 or min(each.want.shape) > 1]
    for label, text, holds in relations if wrong else ():
        try:
            if all(holds(each.got, each.want) for each in wrong):
                return Cause(label, text)
        except (ValueError, IndexError, TypeError):
            continue
    return None
