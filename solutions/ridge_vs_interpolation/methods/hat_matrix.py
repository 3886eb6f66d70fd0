import numpy as np


def ridge_path(F, y, lams):
    n = len(y)
    return np.array([F.T @ np.linalg.solve(F @ F.T + n * lam * np.eye(n), y) for lam in lams])


def loo_errors(F, y, lams):
    n, p = F.shape
    errors = []
    for lam, theta in zip(lams, ridge_path(F, y, lams)):
        H = F @ np.linalg.solve(F.T @ F + n * lam * np.eye(p), F.T)
        errors.append(np.mean(((y - F @ theta) / (1 - np.diag(H))) ** 2))
    return errors


def null_risk(f_test, noise_std):
    return np.hypot(f_test.std(), noise_std) ** 2


def compare_regimes(ps, n, lams, test, ridge):
    trials, at = len(test), np.searchsorted(ps, n)
    plain, tuned = test.sum(axis=0) / trials, np.einsum("tpl->pl", ridge) / trials
    envelope = tuned.min(axis=1)
    under, row = np.argsort(plain[:at])[0], envelope.argmin()
    return {
        "best_under_p": float(ps[under]),
        "best_under": plain[under],
        "at_threshold": plain[at],
        "at_largest": plain[len(ps) - 1],
        "ridge_at_threshold": envelope[at],
        "ridge_at_largest": envelope[-1],
        "best_ridge_p": float(ps[row]),
        "best_ridge_lam": lams[tuned[row].argmin()],
        "best_ridge": envelope[row],
        "envelope": envelope,
    }
