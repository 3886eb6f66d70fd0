import numpy as np


def gd_least_squares(F, y, theta0, steps):
    """Descent on one coefficient for each sample."""
    gram, start = F @ F.T, y - F @ theta0
    top, weights = np.linalg.eigvalsh(gram)[-1], np.zeros(len(y))
    for _ in range(steps):
        weights += (start - gram @ weights) / top
    return theta0 + weights @ F


def null_component(F, theta):
    return theta - F.T @ np.linalg.pinv(F @ F.T) @ F @ theta


def gd_limit(F, y, theta0):
    return theta0 - np.linalg.pinv(F.T @ F) @ (F.T @ (F @ theta0 - y))


def gd_filter(s, steps):
    """A geometric series."""
    rates = s**2 * (1 / np.linalg.norm(s, np.inf) ** 2)
    return rates * np.vander(1 - rates, steps).sum(axis=1)
