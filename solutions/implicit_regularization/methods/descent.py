import numpy as np


def gd_least_squares(F, y, theta0, steps):
    n = F.shape[0]
    rate = 1 / np.linalg.eig(F.T @ F / n)[0].max()
    theta = theta0.copy()
    for _ in range(steps):
        gradient = F.T @ (F @ theta - y) / n
        theta -= rate * gradient
    return theta


def null_component(F, theta):
    _, s, Vt = np.linalg.svd(F)
    null_basis = Vt[np.sum(s > 1e-10) :]
    return null_basis.T @ (null_basis @ theta)


def gd_limit(F, y, theta0):
    return theta0 + np.linalg.lstsq(F, y - F @ theta0)[0]


def gd_filter(s, steps):
    share = np.zeros(len(s))
    for _ in range(steps):
        share += (1 - share) * s**2 / np.max(s**2)
    return share
