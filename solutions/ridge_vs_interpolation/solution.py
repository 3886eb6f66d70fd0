"""Ridge against interpolation: is the second descent the better one?"""

import numpy as np


def ridge_path(F: np.ndarray, y: np.ndarray, lams: np.ndarray) -> np.ndarray:
    """Return an array of shape (len(lams), p) with a ridge solution in each row.

    F is (n, p) and y is (n,). Row j minimises (1/n)‖Fθ − y‖² + lams[j] ‖θ‖², with no intercept.
    The penalties are positive and may come in any order.
    """
    n = len(F)
    U, s, Vt = np.linalg.svd(F, full_matrices=False)
    gains = s / (s**2 + n * lams[:, None])
    return np.asarray(gains * (y @ U) @ Vt)


def loo_errors(F: np.ndarray, y: np.ndarray, lams: np.ndarray) -> np.ndarray:
    """Return the mean squared leave-one-out error of ridge for each penalty, shape (len(lams),).

    The fit that predicts row i minimises the sum of the squared errors on the other rows plus
    nλ‖θ‖², where n still counts all the rows of F.
    """
    n = len(F)
    U, s, _ = np.linalg.svd(F, full_matrices=False)
    shares = s**2 / (s**2 + n * lams[:, None])
    residuals = y - shares * (y @ U) @ U.T
    leverages = shares @ U.T**2
    return np.asarray(np.mean((residuals / (1 - leverages)) ** 2, axis=1))


def null_risk(f_test: np.ndarray, noise_std: float) -> float:
    """Return the test error of the best constant prediction.

    That is the variance of the clean values f_test (divisor n) plus the variance of the noise.
    """
    return float(np.var(f_test) + noise_std**2)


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
    plain = test.mean(axis=0)
    tuned = ridge.mean(axis=0)
    at = list(ps).index(n)
    under = np.argmin(plain[:at])
    row, column = np.unravel_index(np.argmin(tuned), tuned.shape)
    return {
        "best_under_p": int(ps[under]),
        "best_under": float(plain[under]),
        "at_threshold": float(plain[at]),
        "at_largest": float(plain[-1]),
        "ridge_at_threshold": float(tuned[at].min()),
        "ridge_at_largest": float(tuned[-1].min()),
        "best_ridge_p": int(ps[row]),
        "best_ridge_lam": float(lams[column]),
        "best_ridge": float(tuned[row, column]),
    }
