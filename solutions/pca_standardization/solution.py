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
    mean = X.mean(axis=0)
    scale = np.ones(X.shape[1])
    if standardize:
        scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    _, s, Vt = np.linalg.svd((X - mean) / scale, full_matrices=False)
    return {"mean": mean, "scale": scale, "components": Vt, "eigvals": s**2 / len(X)}


def pca_transform(X: np.ndarray, model: dict[str, np.ndarray], k: int) -> np.ndarray:
    """Return the (n, k) scores of the rows of X on the model's first k components.

    model is a dict as fit_pca returns it, whose mean and scale apply to any X. 0 <= k <= r.
    """
    return np.asarray((X - model["mean"]) / model["scale"] @ model["components"][:k].T)


def factor_r2(F: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """Return the R² of each column of Z, regressed on all columns of F and an intercept.

    F is (n, k) and Z is (n, m), and neither need be centred. The result is (m,).
    """
    design = np.column_stack([np.ones(len(F)), F])
    residual = Z - design @ np.linalg.lstsq(design, Z, rcond=None)[0]
    total = np.sum((Z - Z.mean(axis=0)) ** 2, axis=0)
    return np.asarray(1 - np.sum(residual**2, axis=0) / total)


def dominant_feature(model: dict[str, np.ndarray], component: int = 0) -> int:
    """Return the index of the feature with the largest absolute loading in one component.

    Features and components are both counted from 0.
    """
    return int(np.argmax(np.abs(model["components"][component])))
