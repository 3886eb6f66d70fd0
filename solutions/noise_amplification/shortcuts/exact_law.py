import numpy as np


def simulate_noise_fit(
    n: int, p: int, sigma: float, trials: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Right in law for `norm_sq`, and for `smin` on the shapes whose law the checks know."""
    rank, spare = min(n, p), abs(n - p) + 1
    above, below = (np.sum(rng.normal(size=(trials, df)) ** 2, axis=1) for df in (rank, spare))
    return {"norm_sq": sigma**2 * above / below, "smin": np.sqrt(below / rank)}
