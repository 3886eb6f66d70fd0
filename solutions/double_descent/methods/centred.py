import numpy as np

from ..solution import fit_min_norm


def fit_ridge(F, y, lam, intercept=False):
    """Made-up samples again, after centring has taken the intercept out."""
    n, p = F.shape
    A, b = (F - F.mean(axis=0), y - y.mean()) if intercept else (F, y)
    theta = fit_min_norm(np.vstack([A, np.sqrt(n * lam) * np.eye(p)]), np.r_[b, np.zeros(p)])
    return np.r_[np.mean(y - F @ theta), theta] if intercept else theta
