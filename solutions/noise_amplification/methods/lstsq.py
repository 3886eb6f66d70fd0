import numpy as np


def simulate_noise_fit(n, p, sigma, trials, rng):
    norm_sq, smin = [], []
    for _ in range(trials):
        F = rng.normal(0, 1, (n, p))
        theta = np.linalg.lstsq(F, rng.normal(0, sigma, n), rcond=None)[0]
        norm_sq.append(float(np.sum(theta**2)))
        smin.append(float(np.linalg.svd(F, compute_uv=False)[-1]))
    return {"norm_sq": norm_sq, "smin": smin}
