import numpy as np


def noise_gains(F, eps):
    values, vectors = np.linalg.eigh(F.T @ F)
    return ((eps @ F @ vectors / values) ** 2)[::-1][: len(F)]


def simulate_noise_fit(n, p, sigma, trials, rng):
    F = rng.standard_normal((trials, n, p))
    eps = rng.standard_normal((trials, n))
    U, s, _ = np.linalg.svd(F, full_matrices=False)
    gains = (np.einsum("tij,ti->tj", U, eps) / s) ** 2
    return {"norm_sq": sigma**2 * gains.sum(axis=1), "smin": s[:, -1], "gains": gains}
