"""PCA: the spectrum, and how many components to keep."""

import numpy as np


def fit_pca(X: np.ndarray) -> dict[str, np.ndarray]:
    """Find the principal axes of X, which is (n, d) with one sample in each row.

    With r = min(n, d), return a dict with
        "mean":       (d,)   the average row
        "components": (r, d) one axis in each row, orthonormal, either sign
        "eigvals":    (r,)   the variance along each axis (divisor n), largest first
    """
    raise NotImplementedError


def explained_variance_ratio(eigvals: np.ndarray) -> np.ndarray:
    """Return each eigenvalue's share of the total, in the same shape as eigvals."""
    raise NotImplementedError


def k_for_threshold(eigvals: np.ndarray, threshold: float) -> int:
    """Return the fewest components whose shares add up to at least threshold.

    eigvals is descending, and 0 < threshold <= 1.
    """
    raise NotImplementedError


def k_by_gap(eigvals: np.ndarray) -> int:
    """Return the k, counted from 1, with the largest ratio of eigenvalue k to eigenvalue k + 1.

    eigvals is descending and positive.
    """
    raise NotImplementedError


def min_principal_cosine(A: np.ndarray, B: np.ndarray) -> float:
    """Return the cosine of the largest principal angle between the column spans of A and B.

    Both are (d, k) with independent columns, which need not be orthonormal.
    """
    raise NotImplementedError
