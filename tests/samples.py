"""Builders of sample records, for tests of what reads them."""

from typing import Any

from msgspec.structs import replace

from grader.core.record import (
    FORMAT,
    Check,
    Failure,
    FunctionResult,
    Graded,
    Listing,
    Result,
    Results,
)

SEED = 918273645
CODE = '''\
import numpy as np


def fit_pca(X):
    """Return the mean, the components (as rows) and the eigenvalues,
    largest first, of the covariance of X.
    """
    mean = X.mean(axis=0)
    _, s, Vt = np.linalg.svd(X - mean, full_matrices=False)
    print(s.shape)  # one value for each component
    return {"mean": mean, "components": Vt, "eigvals": s**2 / (len(X) - 1)}


def explained_variance_ratio(eigvals):
    return eigvals / np.sum(eigvals)


def k_for_threshold(eigvals, threshold):
    reached = np.cumsum(explained_variance_ratio(eigvals)) >= threshold
    return int(np.flatnonzero(reached)[0]) + 1
'''
SPANS = {"fit_pca": (4, 11), "explained_variance_ratio": (14, 15), "k_for_threshold": (18, 20)}
CHECKS = [
    Check("orthonormal", "fit_pca", 2.5, "The rows of `components` are orthonormal."),
    Check("eigenvalues", "fit_pca", 2.5, "The eigenvalues sum to the total variance."),
    Check("ratios", "explained_variance_ratio", 2, "The ratios sum to 1."),
    Check("smallest", "k_for_threshold", 3, "`k` is the smallest that reaches the threshold."),
]


def correct(name: str) -> FunctionResult:
    points = sum(check.points for check in CHECKS if check.function == name)
    return FunctionResult(points, points, "correct", None, span=SPANS[name])


def wrong_divisor() -> FunctionResult:
    """A `fit_pca` with a named mistake."""
    return replace(
        correct("fit_pca"),
        score=2.5,
        status="wrong",
        diagnosis="Your covariance divides by `n - 1`; this assignment divides by `n`.",
        causes=["divisor n minus 1"],
        failures=[Failure("eigenvalues", CHECKS[1].sentence, "15.31, not 14.93", "tall-1")],
        printed="(6,)\n",
    )


def unexplained(behaviour: str = "a") -> FunctionResult:
    """A `k_for_threshold` that raises on a hidden case."""
    return replace(
        correct("k_for_threshold"),
        score=0,
        status="wrong",
        failures=[Failure("smallest", CHECKS[3].sentence, "it raised `IndexError`")],
        line=20,
        behaviour=behaviour,
    )


def result(student: str = "s001", **changes: Any) -> Result:
    """Full marks, but for `changes`: functions by name, and fields of the result."""
    functions = {name: changes.pop(name, None) or correct(name) for name in SPANS}
    score = sum(function.score for function in functions.values())
    return replace(Result(student, "graded", score, 10, functions), **changes)


def unreadable(student: str, problem: str = "The notebook is not valid JSON.") -> Result:
    return Result(student, "needs attention", None, 10, {}, problem=problem)


def absent(student: str) -> Result:
    return Result(student, "no submission", None, 10, {})


def graded(result: Result, code: str = CODE, cells: dict[int, int] | None = None) -> Graded:
    return Graded(result, Listing(code.splitlines(), cells or {}))


def results(*submissions: Result, **changes: Any) -> Results:
    title = "The PCA spectrum"
    whole = Results(FORMAT, "pca_spectrum", title, SEED, True, CHECKS, list(submissions), [])
    return replace(whole, **changes)
