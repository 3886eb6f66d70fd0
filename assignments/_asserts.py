"""Assertions that several assignments share. Each names the cause where a symptom shows it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.checks import assert_close, assert_same_axes, rule_out

# Identities multiply a result by F, and with it any error that the result is allowed to have.
SLACK = 1e-4


def close(got: Any, want: Any) -> bool:
    return bool(np.abs(got - want).max() <= SLACK * np.abs(want).max())


def assert_to_six_digits(got: Any, want: Any, what: str = "the result") -> None:
    rule_out(
        1e-6 < np.abs(got - want).max() / np.abs(want).max() < SLACK
        and (got != got.round(5)).any(),
        "Nearly right: on some inputs it agrees to four digits, but not to six. Look for a small "
        "constant that is added, for `float32`, or for an iteration that stops early.",
    )
    assert_close(got, want, what)


def assert_no_fixed_constant(
    in_units: Callable[[float], Any], F: Any, got: Any, scale: float
) -> None:
    """`in_units(c)` is the result for the data times c, which has to be `got` again."""
    s = np.linalg.svd(F, compute_uv=False)
    # A power of two rounds nothing. The singular values stay above 1e-4, and their squares above
    # 1e-8, so the usual absolute cutoffs still work.
    again = in_units(2.0 ** np.round(np.log2(2e-4 / s[s > 1e-8 * s[0]][-1])))
    rule_out(
        np.shape(again) != got.shape or not np.abs(again - got).max() <= 2e-6 * scale,
        "Not exact: the result changes when the data are given in smaller units, as happens with a "
        "small ridge penalty, or a fixed cutoff that is too large.",
    )


def weak_problem(F: Any) -> tuple[Any, Any]:
    """F of full rank with a condition number of 110, and a θ in its row space.

    Very little of θ lies along the weakest direction, so that gradient descent ends soon.
    """
    U, s, Vt = np.linalg.svd(F, full_matrices=False)
    return U * np.append(s[:-1], s[0] / 110) @ Vt, Vt[0] + 3e-6 * Vt[-1]


def assert_nothing_cut_off(got: Any, want: Any) -> None:
    """For a `weak_problem`."""
    rule_out(
        np.shape(got) != want.shape or not np.linalg.norm(got - want) <= 2e-6,
        "A small singular value is lost: one that is about a hundredth of the largest is cut off or "
        "damped. Only rounding noise counts as zero.",
    )


def assert_axes(rows: Any, want: Any) -> None:
    """The same axes up to sign, with the cause where only lengths or single signs differ."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    aligned = np.abs(np.sum(rows / lengths * want, axis=1)).min() > 1 - 1e-6
    rule_out(
        aligned and np.abs(lengths - 1).max() > 1e-4,
        "Components are not unit vectors: they point the right way, but need normalising.",
    )
    rule_out(
        not aligned and np.allclose(np.abs(rows), np.abs(want)),
        "Single entries of the components have the wrong sign: this happens with `abs`, or when "
        "signs are fixed along the wrong axis. Only a whole row may be flipped.",
    )
    assert_same_axes(rows, want, "`components`")


def assert_wide_axes(got: Any, want: Any) -> None:
    """For models of data with n ≤ d, whose last axis has no variance and so is free."""
    rule_out(
        getattr(got.get("components"), "shape", None) == (want["components"].shape[1],) * 2,
        "Too many components: with fewer samples than features there are d rows, as from `eigh` or "
        "a full SVD. Only min(n, d) are asked for.",
    )
    assert_axes(got["components"][:-1], want["components"][:-1])


def assert_scores_of_new_data(got: Any, want: Any) -> None:
    rule_out(
        _is_uncorrelated(got) and not _is_uncorrelated(want),
        "The axes are fitted afresh to X: use those in the model, which may come from other data.",
    )
    assert_close(got, want, "the scores")


def _is_uncorrelated(scores: Any) -> bool:
    return scores.shape[1] > 1 and np.allclose(np.corrcoef(scores.T), np.eye(scores.shape[1]))
