import numpy as np


def gd_least_squares(F, y, theta0, steps):
    """One step is an affine map, so many are a matrix power."""
    p = len(theta0)
    step = np.eye(p + 1)
    step[:p] -= F.T @ np.column_stack([F, -y]) / np.linalg.norm(F, 2) ** 2
    return (np.linalg.matrix_power(step, steps) @ np.append(theta0, 1))[:p]


def null_component(F, theta):
    return (np.eye(len(theta)) - np.linalg.lstsq(F, F, rcond=None)[0]) @ theta


def gd_limit(F, y, theta0):
    inverse = np.linalg.pinv(F)
    return (np.eye(len(theta0)) - inverse @ F) @ theta0 + inverse @ y
