import numpy as np


def fit_pca(X, standardize=False):
    n, d = X.shape
    mean = np.full(n, 1 / n) @ X
    C = X.T @ X / n - np.outer(mean, mean)
    scale = np.array([np.sqrt(v) if standardize and v > 1e-12 else 1 for v in np.diag(C)])
    U, values, _ = np.linalg.svd(C / np.outer(scale, scale))
    return {"mean": mean, "scale": scale, "components": U.T[:n], "eigvals": values[:n]}


def factor_r2(F, Z):
    A = np.hstack([F, np.ones((len(F), 1))])
    fitted = A @ np.linalg.inv(A.T @ A) @ A.T @ Z
    return [np.corrcoef(fit, z)[0, 1] ** 2 for fit, z in zip(fitted.T, Z.T)]
