"""PCA: when to standardise."""

import numpy as np


def fit_pca(X: np.ndarray, standardize: bool = False) -> dict[str, np.ndarray]:
    """Find the principal axes of X, which is (n, d), once its columns are centred and scaled.

    With r = min(n, d), return a dict with
        "mean":       (d,)   the average row of X as given
        "scale":      (d,)   if standardize, each column's standard deviation (divisor n), or 1
                             for a constant column; otherwise all ones
        "components": (r, d) one axis of the scaled data in each row, orthonormal, either sign
        "eigvals":    (r,)   the scaled data's variance along each axis (divisor n), largest first
    """
    raise NotImplementedError


def pca_transform(X: np.ndarray, model: dict[str, np.ndarray], k: int) -> np.ndarray:
    """Return the (n, k) scores of the rows of X on the model's first k components.

    model is a dict as fit_pca returns it, whose mean and scale apply to any X. 0 <= k <= r.
    """
    raise NotImplementedError


def factor_r2(F: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """Return the R² of each column of Z, regressed on all columns of F and an intercept.

    F is (n, k) and Z is (n, m), and neither need be centred. The result is (m,).
    """
    raise NotImplementedError


def dominant_feature(model: dict[str, np.ndarray], component: int = 0) -> int:
    """Return the index of the feature with the largest absolute loading in one component.

    Features and components are both counted from 0.
    """
    raise NotImplementedError
