import math

import numpy as np


def noise_gains(F, eps):
    """Power iteration, with deflation."""
    gains, rest = [], F @ F.T
    for _ in range(min(F.shape)):
        u = np.sin(1 + np.arange(len(F)))
        for _ in range(100):
            u = rest @ u
            u /= math.sqrt(u @ u)
        value = u @ rest @ u
        gains.append(float((u @ eps) ** 2 / value))
        rest = rest - value * np.outer(u, u)
    return gains


def expected_norm_sq(n, p, sigma=1):
    if p in (n - 1, n, n + 1):
        return math.inf
    ratio = p / n
    return sigma**2 * (ratio / (1 - ratio - 1 / n) if p < n else 1 / (ratio - 1 - 1 / n))


def smin_estimate(n, p):
    return math.sqrt(n) * math.fabs(1 - math.sqrt(p / n))


def simulate_noise_fit(n, p, sigma, trials, rng):
    """A generator for each trial, and Box-Muller on its uniform draws."""
    result = {"norm_sq": [], "smin": []}
    for seed in rng.integers(1 << 62, size=trials):
        radius, angle = np.random.default_rng(seed).random((2, n, p + 1))
        draws = np.sqrt(-2 * np.log1p(-radius)) * np.cos(2 * math.pi * angle)
        inverse = np.linalg.pinv(draws[:, 1:])
        result["norm_sq"].append(math.fsum((sigma * inverse @ draws[:, 0]) ** 2))
        result["smin"].append(1 / np.linalg.norm(inverse, 2))
    return result
