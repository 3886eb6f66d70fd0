"""PCA: reconstruction, and denoising.

`model` is a fitted PCA, a dict with
    "mean":       (d,)   the average row of the data that it was fitted to
    "components": (r, d) one axis in each row, orthonormal, with r <= d
    "eigvals":    (r,)   the variance along each axis (divisor n), largest first
"""

import numpy as np


def pca_transform(X: np.ndarray, model: dict[str, np.ndarray], k: int) -> np.ndarray:
    """Return the (n, k) scores of the rows of X on the model's first k components.

    X is (n, d) and need not be the data that the model was fitted to. 0 <= k <= r.
    """
    return np.asarray((X - model["mean"]) @ model["components"][:k].T)


def pca_reconstruct(X: np.ndarray, model: dict[str, np.ndarray], k: int) -> np.ndarray:
    """Return the (n, d) reconstruction of X from the model's first k components.

    X holds raw samples, not scores. 0 <= k <= r, and k = 0 gives the model's mean in every row.
    """
    scores = pca_transform(X, model, k)
    return np.asarray(scores @ model["components"][:k] + model["mean"])


def reconstruction_error(X: np.ndarray, X_hat: np.ndarray) -> float:
    """Return the squared distance between a row of X and that of X_hat, averaged over the rows."""
    return float(np.sum((X - X_hat) ** 2) / len(X))


def best_denoising_k(X: np.ndarray, clean: np.ndarray, model: dict[str, np.ndarray]) -> int:
    """Return the k, from 0 to r inclusive, whose reconstruction of X is nearest to clean.

    X and clean are (n, d). Nearness is measured as in reconstruction_error.
    """
    ks = range(len(model["components"]) + 1)
    errors = [reconstruction_error(clean, pca_reconstruct(X, model, k)) for k in ks]
    return int(np.argmin(errors))
