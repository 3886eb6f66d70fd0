import numpy as np

from ..solution import ridge_path


def loo_errors(F, y, lams):
    n = len(y)

    def miss(i, lam):
        kept = np.arange(n) != i
        return y[i] - F[i] @ ridge_path(F[kept], y[kept], np.array([n * lam / (n - 1)]))[0]

    return np.array([np.mean([miss(i, lam) ** 2 for i in range(n)]) for lam in lams])
