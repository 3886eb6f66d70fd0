import numpy as np


def relu_random_features(X, W):
    Z = np.einsum("nd,dp->np", X, W)
    return (Z + np.abs(Z)) / np.sqrt(4 * len(W.T))


def fit_min_norm(F, y):
    U, s, Vt = np.linalg.svd(F, full_matrices=False)
    kept = s > max(F.shape) * np.finfo(float).eps * s[0]
    return Vt[kept].T @ (U[:, kept].T @ y / s[kept])


def fit_ridge(F, y, lam, intercept=False):
    """Least squares with a made-up sample for each coefficient."""
    n, p = F.shape
    rows = np.vstack([F, np.sqrt(n * lam) * np.eye(p)])
    if intercept:
        rows = np.column_stack([np.r_[np.ones(n), np.zeros(p)], rows])
    return fit_min_norm(rows, np.r_[y, np.zeros(p)])


def rf_trial(X, y, X_test, f_test, p, rng, lams=()):
    n, d = X.shape
    W = rng.normal(scale=d**-0.5, size=(p, d)).T
    F, G = np.split(relu_random_features(np.vstack([X, X_test]), W), [n])
    thetas = np.column_stack([fit_min_norm(F, y), *(fit_ridge(F, y, lam) for lam in lams)])
    errors = np.square(G @ thetas - f_test[:, None]).mean(axis=0) + 0.09
    return {
        "train": np.sum((y - F @ thetas[:, 0]) ** 2) / n,
        "test": errors[0],
        "norm": np.sqrt(thetas[:, 0] @ thetas[:, 0]),
        "smin": np.linalg.norm(F, -2),
        "ridge": errors[1:],
        "W": W,
    }
