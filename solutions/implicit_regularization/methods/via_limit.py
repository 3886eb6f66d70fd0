import numpy as np

from ..solution import gd_filter


def gd_limit(F, y, theta0):
    U, s, Vt = np.linalg.svd(F, full_matrices=False)
    rank = np.linalg.matrix_rank(F)
    U, s, Vt = U[:, :rank], s[:rank], Vt[:rank]
    return theta0 + Vt.T @ (U.T @ y / s - Vt @ theta0)


def null_component(F, theta):
    return gd_limit(F, np.zeros(len(F)), theta)


def gd_least_squares(F, y, theta0, steps):
    _, s, Vt = np.linalg.svd(F, full_matrices=False)
    return theta0 + Vt.T @ (gd_filter(s, steps) * (Vt @ (gd_limit(F, y, theta0) - theta0)))
