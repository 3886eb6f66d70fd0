import numpy as np


def noise_gains(F, eps):
    """The coordinates of θ along the right singular vectors."""
    Vt = np.linalg.svd(F)[2][: min(F.shape)]
    return np.square(Vt @ np.linalg.pinv(F) @ eps)


def expected_norm_sq(n, p, sigma=1.0):
    spare = abs(n - p) - 1
    return sigma * sigma * min(n, p) / spare if spare > 0 else float("inf")


def smin_estimate(n, p):
    return max(n, p) ** 0.5 - min(n, p) ** 0.5


def simulate_noise_fit(n, p, sigma, trials, rng):
    norm_sq, smin = np.zeros(trials), np.zeros(trials)
    for trial in range(trials):
        F = rng.normal(size=(n, p))
        norm_sq[trial] = noise_gains(F, rng.normal(0, sigma, n)).sum()
        smin[trial] = np.linalg.svd(F, compute_uv=False).min()
    return {"norm_sq": norm_sq, "smin": smin}
