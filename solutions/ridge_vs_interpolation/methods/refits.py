import numpy as np


def ridge_path(F, y, lams):
    n, p = F.shape
    return [np.linalg.inv(F.T @ F / n + lam * np.eye(p)) @ F.T @ y / n for lam in lams]


def loo_errors(F, y, lams):
    n, total = len(y), 0
    for i in range(n):
        path = ridge_path(np.delete(F, i, axis=0), np.delete(y, i), lams * n / (n - 1))
        total += (path @ F[i] - y[i]) ** 2
    return total / n


def null_risk(f_test, noise_std):
    return np.mean(f_test**2) - np.mean(f_test) ** 2 + noise_std * noise_std


def compare_regimes(ps, n, lams, test, ridge):
    plain, tuned = np.mean(test, 0), np.mean(ridge, 0)
    row, column = divmod(tuned.argmin(), len(lams))
    return {
        "best_under_p": ps[np.where(ps < n, plain, np.inf).argmin()],
        "best_under": plain[ps < n].min(),
        "at_threshold": plain[ps == n].item(),
        "at_largest": plain[ps.argmax()],
        "ridge_at_threshold": tuned[ps == n].min(),
        "ridge_at_largest": tuned[ps == ps.max()].min(),
        "best_ridge_p": ps[row],
        "best_ridge_lam": lams[column],
        "best_ridge": tuned.min(),
    }
