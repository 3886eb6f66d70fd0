from ..solution import fit_ridge


def fit_min_norm(F, y):
    return fit_ridge(F, y, 1e-10)
