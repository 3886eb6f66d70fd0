"""Noise amplification: why p = n is the worst place to be."""

import numpy as np


def noise_gains(F: np.ndarray, eps: np.ndarray) -> np.ndarray:
    """Return what each singular direction of F adds to |theta|^2 when theta is fitted to eps.

    F is (n, p) with full rank, and eps is (n,). The result is (min(n, p),), ordered from the
    largest singular value to the smallest.
    """
    U, s, _ = np.linalg.svd(F, full_matrices=False)
    return np.asarray((U.T @ eps / s) ** 2)


def expected_norm_sq(n: int, p: int, sigma: float = 1.0) -> float:
    """Return the exact mean of |theta|^2 for a standard normal (n, p) matrix F.

    sigma is the standard deviation of the noise. Where the mean is infinite, return infinity.
    """
    if p < n - 1:
        return sigma**2 * p / (n - p - 1)
    if p > n + 1:
        return sigma**2 * n / (p - n - 1)
    return np.inf


def smin_estimate(n: int, p: int) -> float:
    """Return the large-matrix estimate of the smallest singular value of that (n, p) matrix."""
    return float(abs(np.sqrt(n) - np.sqrt(p)))


def simulate_noise_fit(
    n: int, p: int, sigma: float, trials: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Fit pure noise `trials` times, each time with a new F and new noise, all drawn from rng.

    F is (n, p) and standard normal. The noise is (n,) and normal, with mean 0 and standard
    deviation sigma. Return a dict with
        "norm_sq": (trials,) |theta|^2 for the least-squares solution of smallest norm
        "smin":    (trials,) singular value number min(n, p) of the same F
    """
    norm_sq, smin = [], []
    for _ in range(trials):
        F = rng.standard_normal((n, p))
        eps = sigma * rng.standard_normal(n)
        # The smaller Gram matrix is several times faster than an SVD, and precise enough here.
        if p > n:
            gram = F @ F.T
            theta = np.linalg.solve(gram, eps) @ F
        else:
            gram = F.T @ F
            theta = np.linalg.solve(gram, eps @ F)
        s = np.sqrt(np.linalg.eigvalsh(gram))[::-1]
        norm_sq.append(theta @ theta)
        smin.append(s[-1])
    return {"norm_sq": np.array(norm_sq), "smin": np.array(smin)}
