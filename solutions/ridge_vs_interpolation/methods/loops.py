import statistics


def dot(a, b):
    return sum(u * v for u, v in zip(a, b))


def descend(rows, labels, penalty):
    """Coordinate descent on plain lists."""
    columns, residuals = list(zip(*rows)), list(labels)
    theta, moved = [0.0] * len(columns), 1
    while moved > 1e-11:
        moved = 0
        for j, column in enumerate(columns):
            step = (dot(column, residuals) - penalty * theta[j]) / (dot(column, column) + penalty)
            theta[j] += step
            residuals = [r - step * entry for r, entry in zip(residuals, column)]
            moved = max(moved, abs(step))
    return theta


def ridge_path(F, y, lams):
    return [descend(F.tolist(), y.tolist(), len(y) * lam) for lam in lams.tolist()]


def loo_errors(F, y, lams):
    rows, labels, n = F.tolist(), y.tolist(), len(y)

    def miss(i, lam):
        theta = descend(rows[:i] + rows[i + 1 :], labels[:i] + labels[i + 1 :], n * lam)
        return dot(rows[i], theta) - labels[i]

    return [sum(miss(i, lam) ** 2 for i in range(n)) / n for lam in lams.tolist()]


def null_risk(f_test, noise_std):
    return statistics.pvariance(f_test.tolist()) + pow(noise_std, 2)


def compare_regimes(ps, n, lams, test, ridge):
    plain = {p: statistics.fmean(trial[i] for trial in test) for i, p in enumerate(ps)}
    tuned = {
        (p, lam): statistics.fmean(trial[i][j] for trial in ridge)
        for i, p in enumerate(ps)
        for j, lam in enumerate(lams)
    }
    under, best = min((p for p in ps if p < n), key=plain.get), min(tuned, key=tuned.get)
    return {
        "best_under_p": under,
        "best_under": plain[under],
        "at_threshold": plain[n],
        "at_largest": plain[max(ps)],
        "ridge_at_threshold": min(tuned[n, lam] for lam in lams),
        "ridge_at_largest": min(tuned[max(ps), lam] for lam in lams),
        "best_ridge_p": best[0],
        "best_ridge_lam": best[1],
        "best_ridge": tuned[best],
    }
