"""Assertions that understand numerics: shape first, then values at the problem's own scale."""

from typing import Any

import numpy as np

from grader.core.compare import RTOL, size, within
from grader.core.messages import msg

RESULT = msg("the result")


class Mismatch(AssertionError):
    """What came out, and the cause where the check itself can tell."""

    def __init__(self, observed: str, cause: str | None = None):
        super().__init__(msg(observed))
        self.cause = cause and msg(cause)


class Misshapen(Mismatch):
    """The result is not even of the right form, so no property of it was looked at."""


def rule_out(symptom: Any, cause: str) -> None:
    """Fail with this diagnosis if the symptom shows. Use it only where nothing else could."""
    if symptom:
        raise Mismatch(cause, cause)


def assert_shape(got: Any, shape: tuple[int, ...], what: str) -> None:
    def spoken(shape: tuple[int, ...]) -> str:
        return msg("an array of shape {shape}", shape=shape) if shape else msg("a single number")

    if got.shape != shape:
        raise Misshapen(
            msg(
                "Expected {what} to be {want}, but got {got}.",
                what=msg(what),
                want=spoken(shape),
                got=spoken(got.shape),
            )
        )


def assert_close(
    got: Any, want: Any, what: str = RESULT, *, scale: float = 0, rtol: float = RTOL
) -> None:
    """Equal shapes, and values within `rtol` times the largest in `want`.

    Where `want` is or may be zero, give the size of the numbers that cancelled as `scale`.
    """
    __tracebackhide__ = True
    got, want = np.asarray(got), np.asarray(want) * 1.0
    assert_shape(got, want.shape, what)
    if within(got, want, rtol * max(size(want), scale)):
        return
    gaps = np.where(got == want, 0, np.abs(got - want))
    worst = np.unravel_index(np.argmax(np.where(np.isnan(gaps), np.inf, gaps)), gaps.shape)
    if worst:
        what = msg("{what} at [{index}]", what=msg(what), index=", ".join(map(str, worst)))
    raise Mismatch(
        msg(
            "Expected {what} to be {want:.7g}, but got {got:.7g}.",
            what=msg(what),
            want=want[worst],
            got=got[worst] * 1.0,
        )
    )


def assert_same_axes(got: Any, want: Any, what: str = RESULT) -> None:
    """The same vectors, one per row, each up to its sign."""
    __tracebackhide__ = True
    assert_shape(got, want.shape, what)
    signs = np.where(np.sum(got * want, axis=-1, keepdims=True).real < 0, -1, 1)
    if within(got, want * signs, RTOL * size(want)):
        return
    for number, (row, axis) in enumerate(zip(got, want * signs)):
        if not within(row, axis, RTOL * size(want)):
            wanted, found = (np.array2string(each, 200, 7) for each in (axis, row))
            raise Mismatch(
                msg(
                    "Expected row {number} of {what} to be ±{wanted}, but got {found}.",
                    number=number,
                    what=msg(what),
                    wanted=wanted,
                    found=found,
                )
            )


def assert_same_span(got: Any, want: Any, what: str = RESULT) -> None:
    """The rows of both span one subspace, as the directions of tied eigenvalues do."""
    __tracebackhide__ = True
    assert_shape(got, want.shape, what)
    if not np.isfinite(got).all():
        raise Mismatch(
            msg("Expected {what} to be finite, but got NaN or infinity.", what=msg(what))
        )
    both = [rows / (size(rows) or 1) for rows in (got, want)]
    ranks = {np.linalg.matrix_rank(rows, RTOL) for rows in (*both, np.vstack(both))}
    if len(ranks) > 1:
        wanted, found = (np.array2string(each, 200, 7) for each in (want, got))
        raise Mismatch(
            msg(
                "Expected {what} to span the same space as {wanted}, but got {found}.",
                what=msg(what),
                wanted=wanted,
                found=found,
            )
        )
