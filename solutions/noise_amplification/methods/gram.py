import numpy as np


def noise_gains(F, eps):
    values, vectors = np.linalg.eig(F @ F.T)
    order = np.argsort(-values.real)[: min(F.shape)]
    return (eps @ vectors[:, order]) ** 2 / values[order]


def expected_norm_sq(n, p, sigma=1.0):
    a, b = sorted(np.array([n, p], float))
    with np.errstate(divide="ignore"):
        return sigma**2 * a / np.maximum(b - a - 1, 0)


def smin_estimate(n, p):
    return abs(n - p) / (np.sqrt(n) + np.sqrt(p))


def simulate_noise_fit(n, p, sigma, trials, rng):
    """The noise first, F by columns, and the normal equations."""
    rows = []
    for _ in range(trials):
        eps = rng.normal(scale=sigma, size=n)
        F = rng.normal(size=(p, n)).T
        gram = F.T @ F if p <= n else F @ F.T
        theta = np.linalg.solve(gram, F.T @ eps) if p <= n else F.T @ np.linalg.inv(gram) @ eps
        rows.append((np.linalg.norm(theta) ** 2, np.sqrt(np.linalg.eigvalsh(gram)[0])))
    return dict(zip(["norm_sq", "smin"], zip(*rows)))
