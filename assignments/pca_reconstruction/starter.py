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
    raise NotImplementedError


def pca_reconstruct(X: np.ndarray, model: dict[str, np.ndarray], k: int) -> np.ndarray:
    """Return the (n, d) reconstruction of X from the model's first k components.

    X holds raw samples, not scores. 0 <= k <= r, and k = 0 gives the model's mean in every row.
    """
    raise NotImplementedError


def reconstruction_error(X: np.ndarray, X_hat: np.ndarray) -> float:
    """Return the squared distance between a row of X and that of X_hat, averaged over the rows."""
    raise NotImplementedError


def best_denoising_k(X: np.ndarray, clean: np.ndarray, model: dict[str, np.ndarray]) -> int:
    """Return the k, from 0 to r inclusive, whose reconstruction of X is nearest to clean.

    X and clean are (n, d). Nearness is measured as in reconstruction_error.
    """
    raise NotImplementedError
