"""Noise amplification: why p = n is the worst place to be."""

import numpy as np


def noise_gains(F: np.ndarray, eps: np.ndarray) -> np.ndarray:
    """Return what each singular direction of F adds to |theta|^2 when theta is fitted to eps.

    F is (n, p) with full rank, and eps is (n,). The result is (min(n, p),), ordered from the
    largest singular value to the smallest.
    """
    raise NotImplementedError


def expected_norm_sq(n: int, p: int, sigma: float = 1.0) -> float:
    """Return the exact mean of |theta|^2 for a standard normal (n, p) matrix F.

    sigma is the standard deviation of the noise. Where the mean is infinite, return infinity.
    """
    raise NotImplementedError


def smin_estimate(n: int, p: int) -> float:
    """Return the large-matrix estimate of the smallest singular value of that (n, p) matrix."""
    raise NotImplementedError


def simulate_noise_fit(
    n: int, p: int, sigma: float, trials: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Fit pure noise `trials` times, each time with a new F and new noise, all drawn from rng.

    F is (n, p) and standard normal. The noise is (n,) and normal, with mean 0 and standard
    deviation sigma. Return a dict with
        "norm_sq": (trials,) |theta|^2 for the least-squares solution of smallest norm
        "smin":    (trials,) singular value number min(n, p) of the same F
    """
    raise NotImplementedError
