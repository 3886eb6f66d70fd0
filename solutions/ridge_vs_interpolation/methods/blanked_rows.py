import numpy as np


def ridge_path(F, y, lams):
    """Least squares with a made-up sample for each coefficient."""
    n, p = F.shape
    systems = (np.vstack([F, np.sqrt(n * lam) * np.eye(p)]) for lam in lams)
    return np.array([np.linalg.lstsq(A, np.r_[y, np.zeros(p)], rcond=None)[0] for A in systems])


def loo_errors(F, y, lams):
    """A row of zeros has no say in the fit, and still counts towards n."""
    misses = [
        ridge_path(F * kept[:, None], y * kept, lams) @ row - label
        for kept, row, label in zip(1 - np.eye(len(y)), F, y)
    ]
    return np.square(misses).mean(axis=0)
