import numpy as np


def ridge_path(F, y, lams):
    values, V = np.linalg.eigh(F.T @ F)
    return np.matrix(y @ F @ V / np.add.outer(len(y) * lams, values) @ V.T)


def loo_errors(F, y, lams):
    inverses = np.linalg.inv(F @ F.T + np.multiply.outer(len(y) * lams, np.eye(len(y))))
    return np.mean((inverses @ y / np.diagonal(inverses, axis1=1, axis2=2)) ** 2, axis=1)
