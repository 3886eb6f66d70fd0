"""PCA: the spectrum, and how many components to keep."""

import numpy as np


def fit_pca(X: np.ndarray) -> dict[str, np.ndarray]:
    """Find the principal axes of X, which is (n, d) with one sample in each row.

    With r = min(n, d), return a dict with
        "mean":       (d,)   the average row
        "components": (r, d) one axis in each row, orthonormal, either sign
        "eigvals":    (r,)   the variance along each axis (divisor n), largest first
    """
    mean = X.mean(axis=0)
    _, s, Vt = np.linalg.svd(X - mean, full_matrices=False)
    return {"mean": mean, "components": Vt, "eigvals": s**2 / len(X)}


def explained_variance_ratio(eigvals: np.ndarray) -> np.ndarray:
    """Return each eigenvalue's share of the total, in the same shape as eigvals."""
    return np.asarray(eigvals / eigvals.sum())


def k_for_threshold(eigvals: np.ndarray, threshold: float) -> int:
    """Return the fewest components whose shares add up to at least threshold.

    eigvals is descending, and 0 < threshold <= 1.
    """
    cumulative = np.cumsum(explained_variance_ratio(eigvals))
    return int(np.sum(cumulative[:-1] < threshold)) + 1


def k_by_gap(eigvals: np.ndarray) -> int:
    """Return the k, counted from 1, with the largest ratio of eigenvalue k to eigenvalue k + 1.

    eigvals is descending and positive.
    """
    return int(np.argmax(eigvals[:-1] / eigvals[1:])) + 1


def min_principal_cosine(A: np.ndarray, B: np.ndarray) -> float:
    """Return the cosine of the largest principal angle between the column spans of A and B.

    Both are (d, k) with independent columns, which need not be orthonormal.
    """
    Qa = np.linalg.qr(A)[0]
    Qb = np.linalg.qr(B)[0]
    return float(np.linalg.svd(Qa.T @ Qb, compute_uv=False).min())
