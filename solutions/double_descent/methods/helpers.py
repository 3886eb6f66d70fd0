import numpy as np

NOISE_STD = 0.3


def relu_random_features(X, W):
    return np.maximum(0, np.dot(X, W)) / np.sqrt(W.shape[1])


def fit_min_norm(F, y):
    return np.linalg.pinv(F) @ y


def fit_ridge(F, y, lam, intercept=False):
    n = len(y)
    A = np.column_stack([np.ones(n), F]) if intercept else F
    penalty = n * lam * np.eye(A.shape[1])
    if intercept:
        penalty[0, 0] = 0
    return np.linalg.inv(A.T @ A + penalty) @ A.T @ y


def rf_trial(X, y, X_test, f_test, p, rng, lams=()):
    n, d = X.shape
    W = rng.standard_normal((d, p)) / np.sqrt(d)
    F, G = relu_random_features(X, W), relu_random_features(X_test, W)

    def risk(theta):
        return np.mean((G @ theta - f_test) ** 2) + NOISE_STD**2

    theta = fit_min_norm(F, y)
    return {
        "train": np.mean((F @ theta - y) ** 2),
        "test": risk(theta),
        "norm": np.linalg.norm(theta),
        "smin": np.linalg.svd(F)[1][min(n, p) - 1],
        "ridge": [risk(fit_ridge(F, y, lam, intercept=False)) for lam in lams],
    }
