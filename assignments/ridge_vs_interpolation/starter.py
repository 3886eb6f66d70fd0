"""Ridge against interpolation: is the second descent the better one?"""

import numpy as np


def ridge_path(F: np.ndarray, y: np.ndarray, lams: np.ndarray) -> np.ndarray:
    """Return an array of shape (len(lams), p) with a ridge solution in each row.

    F is (n, p) and y is (n,). Row j minimises (1/n)‖Fθ − y‖² + lams[j] ‖θ‖², with no intercept.
    The penalties are positive and may come in any order.
    """
    raise NotImplementedError


def loo_errors(F: np.ndarray, y: np.ndarray, lams: np.ndarray) -> np.ndarray:
    """Return the mean squared leave-one-out error of ridge for each penalty, shape (len(lams),).

    The fit that predicts row i minimises the sum of the squared errors on the other rows plus
    nλ‖θ‖², where n still counts all the rows of F.
    """
    raise NotImplementedError


def null_risk(f_test: np.ndarray, noise_std: float) -> float:
    """Return the test error of the best constant prediction.

    That is the variance of the clean values f_test (divisor n) plus the variance of the noise.
    """
    raise NotImplementedError


def compare_regimes(
    ps: np.ndarray, n: int, lams: np.ndarray, test: np.ndarray, ridge: np.ndarray
) -> dict[str, float]:
    """Summarise T trials over the P feature counts ps and the L penalties lams.

    ps is ascending, and holds n and something smaller. test (T, P) has the errors without ridge,
    and ridge (T, P, L) those with it. Average over the trials first, then return a dict with
        "best_under_p", "best_under":   the p < n with the lowest error without ridge, and that error
        "at_threshold", "at_largest":   the errors without ridge at p = n and at the largest p
        "ridge_at_threshold", "ridge_at_largest":   the lowest ridge error at each of those two p
        "best_ridge_p", "best_ridge_lam", "best_ridge":   the p, λ and error of the best ridge of all
    """
    raise NotImplementedError
