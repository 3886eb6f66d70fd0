import numpy as np

from ..solution import ridge_path


def loo_errors(F, y, lams):
    n, p = F.shape
    errors = np.zeros(len(lams))
    for j, lam in enumerate(lams):
        theta = ridge_path(F, y, np.array([lam]))[0]
        leverages = np.sum(F @ np.linalg.inv(F.T @ F + n * lam * np.eye(p)) * F, axis=1)
        errors[j] = np.mean(((y - F @ theta) / (1 - leverages)) ** 2)
    return errors
