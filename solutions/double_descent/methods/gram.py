import numpy as np


def relu_random_features(X, W):
    Z = np.matrix(X) * np.matrix(W)
    return np.matrix(np.where(Z > 0, Z, 0)) * W.shape[1] ** -0.5


def fit_min_norm(F, y):
    return np.linalg.pinv(F.T @ F) @ F.T @ y


def fit_ridge(F, y, lam, intercept=False):
    if intercept:
        theta = fit_ridge(F - F.mean(0), y - y.mean(), lam)
        return np.insert(theta, 0, y.mean() - F.mean(0) @ theta)
    return F.T @ np.linalg.solve(F @ F.T + len(F) * lam * np.eye(len(F)), y)


def rf_trial(X, y, X_test, f_test, p, rng, lams=()):
    """Everything from the eigenvectors of the smaller Gram matrix."""
    n, d = X.shape
    W = np.array([rng.normal(0, np.sqrt(1 / d), d) for _ in range(p)]).T
    F, G = ((inputs @ W).clip(min=0) / np.sqrt(p) for inputs in (X, X_test))
    values, Q = np.linalg.eigh(F @ F.T if p > n else F.T @ F)

    def fit(lam):
        inverse = Q / (values + n * lam) @ Q.T
        return F.T @ inverse @ y if p > n else inverse @ F.T @ y

    test, *ridge = (np.mean((G @ fit(lam) - f_test) ** 2) + 0.3**2 for lam in (0, *lams))
    return {
        "train": 0 if p > n else np.mean((F @ fit(0) - y) ** 2),
        "test": test,
        "norm": np.linalg.norm(fit(0)),
        "smin": np.sqrt(values[0]),
        "ridge": tuple(ridge),
    }
