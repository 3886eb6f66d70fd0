"""Random matrices with a chosen spectrum, so that no seed makes a case ill-conditioned."""

from collections.abc import Iterator
from typing import Any

import numpy as np

Rng = np.random.Generator
Arguments = Iterator[tuple[Any, ...]]


def between(rng: Rng, low: int, high: int) -> int:
    """Both ends included."""
    return int(rng.integers(low, high + 1))


def basis(rng: Rng, rows: int, columns: int) -> np.ndarray:
    """Orthonormal columns."""
    return np.linalg.qr(rng.normal(size=(rows, columns)))[0]


def falling(rng: Rng, count: int, low: float = 1.4, high: float = 2.0) -> np.ndarray:
    """Positive values, each smaller than the one before by a factor between low and high."""
    return rng.uniform(3, 9) / np.cumprod(rng.uniform(low, high, count))


def matrix(rng: Rng, rows: int, columns: int, rank: int | None = None) -> np.ndarray:
    """Its nonzero singular values are distinct, and within a factor of about 10 of each other."""
    rank = rank or min(rows, columns)
    singular = falling(rng, rank, 3 ** (1 / rank), 10 ** (1 / rank))
    return np.asarray(basis(rng, rows, rank) * singular @ basis(rng, columns, rank).T)


def cloud(rng: Rng, n: int, d: int, variances: np.ndarray) -> np.ndarray:
    """n points, far from the origin, whose covariance has exactly these nonzero eigenvalues."""
    scores = rng.normal(size=(n, len(variances)))
    scores = np.linalg.qr(scores - scores.mean(axis=0))[0] * np.sqrt(n * variances)
    centre = rng.uniform(4, 12, d) * rng.choice([-1, 1], d)
    return np.asarray(scores @ basis(rng, d, len(variances)).T + centre)


def unsorted_cloud(rng: Rng, n: int, d: int) -> np.ndarray:
    """A cloud of full rank on which `np.linalg.eig` does not come out in order by luck."""
    while True:
        X = cloud(rng, n, d, falling(rng, d))
        if (np.diff(np.linalg.eigvals(np.cov(X.T))) > 0).any():
            return X


def spectrum(rng: Rng, centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances and their axes, whose signs follow no library's convention."""
    _, s, Vt = np.linalg.svd(centred, full_matrices=False)
    n, d = centred.shape
    if n <= d:
        # The last axis has no variance, and LAPACK's choice of it differs from one CPU to the next.
        last = np.arange(d) - Vt[:-1].T @ (Vt[:-1] @ np.arange(d))
        s[-1], Vt[-1] = 0, last / np.linalg.norm(last)
    return s**2 / n, Vt * np.sign(Vt[:, :1]) * rng.choice([-1, 1], (len(Vt), 1))
