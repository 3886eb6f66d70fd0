import numpy as np

from ..solution import fit_ridge


def fit_min_norm(F: np.ndarray, y: np.ndarray) -> np.ndarray:
    return fit_ridge(F, y, 1e-10)
