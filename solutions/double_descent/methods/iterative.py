import math

import numpy as np

NOISE_STD = 0.3


def dot(a, b):
    return sum(u * v for u, v in zip(a, b))


def relu_random_features(X, W):
    return [[max(0, dot(x, w)) / math.sqrt(len(W[0])) for w in zip(*W)] for x in X]


def fit_min_norm(F, y):
    """Descent from zero, here with momentum, never leaves the row space."""
    F = np.array(F)
    theta, rate = np.zeros(F.shape[1]), 1 / np.sum(F**2)
    step = theta
    while True:
        pull = rate * F.T @ (F @ theta - y)
        step = 0.9 * step + pull
        theta = theta - step
        if step @ step + pull @ pull <= 1e-22 * (theta @ theta):
            return theta.tolist()


def fit_ridge(F, y, lam, intercept=False):
    """Conjugate gradients."""
    A = np.array([[1, *row] for row in F] if intercept else F)
    weights = np.full(A.shape[1], lam)
    weights[0] *= not intercept
    theta = np.zeros(A.shape[1])
    residual = direction = start = A.T @ y / len(A)
    while residual @ residual > 1e-24 * (start @ start):
        image = A.T @ (A @ direction) / len(A) + weights * direction
        before = residual @ residual
        length = before / (direction @ image)
        theta, residual = theta + length * direction, residual - length * image
        direction = residual + residual @ residual / before * direction
    return theta


def rf_trial(X, y, X_test, f_test, p, rng, lams=()):
    d = len(X[0])
    W = np.array([[rng.normal() / math.sqrt(d) for _ in range(p)] for _ in range(d)])
    F, G = relu_random_features(X, W), relu_random_features(X_test, W)

    def mse(rows, theta, labels):
        return sum((dot(row, theta) - label) ** 2 for row, label in zip(rows, labels)) / len(rows)

    theta = fit_min_norm(F, y)
    return {
        "train": mse(F, theta, y),
        "test": mse(G, theta, f_test) + NOISE_STD**2,
        "norm": math.hypot(*theta),
        "smin": min(np.linalg.svd(F, compute_uv=False)),
        "ridge": [mse(G, fit_ridge(F, y, lam), f_test) + NOISE_STD**2 for lam in lams],
    }
