import numpy as np

from grader.core.cases import cases

from ..drawing import Arguments, Rng, between, matrix

BOTH = ["norm_sq", "smin"]


def _noisy(rng: Rng, n: int, p: int, unit: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """F and noise whose gains are in no order, so that sorting them by size shows."""
    F = matrix(rng, n, p) * unit
    U, s, _ = np.linalg.svd(F)
    roots = rng.uniform(0.5, 1.0, len(s))
    roots[len(s) // 2] *= 3
    along = np.append(roots * s / unit, rng.uniform(1, 2, n - len(s)))
    return F, U @ (along * rng.choice([-1, 1], n))


@cases("noise_gains")
def tall(rng: Rng) -> Arguments:
    """F has more rows than columns"""
    yield _noisy(rng, between(rng, 6, 7), 3)
    yield _noisy(rng, between(rng, 8, 10), 5, 0.1)


@cases("noise_gains")
def wide(rng: Rng) -> Arguments:
    """F has more columns than rows"""
    yield _noisy(rng, 3, between(rng, 5, 7), 10)
    yield _noisy(rng, 4, between(rng, 8, 9))


@cases("noise_gains")
def square(rng: Rng) -> Arguments:
    """F is square"""
    # Unlike a Gaussian square matrix, this one is well conditioned by construction.
    yield _noisy(rng, 4, 4)


@cases("noise_gains")
def thin(rng: Rng) -> Arguments:
    """F has a single row or column"""
    yield _noisy(rng, between(rng, 3, 5), 1)
    yield _noisy(rng, 1, between(rng, 3, 5))


@cases("expected_norm_sq")
def under(rng: Rng) -> Arguments:
    """p is well below n"""
    for p in (1, between(rng, 5, 9), between(rng, 60, 90)):
        yield p + between(rng, 11, 30), p, 1.0


@cases("expected_norm_sq")
def over(rng: Rng) -> Arguments:
    """p is well above n"""
    for n in (1, between(rng, 5, 9), between(rng, 60, 90)):
        yield n, n + between(rng, 11, 30), 1.0


@cases("expected_norm_sq")
def noisy(rng: Rng) -> Arguments:
    """`sigma` is not 1"""
    few, many = between(rng, 3, 9), between(rng, 20, 40)
    yield many, few, rng.uniform(0.2, 0.7)
    yield few + 1, many, rng.uniform(2.2, 4)


@cases("expected_norm_sq")
def edge(rng: Rng) -> Arguments:
    """p is n − 2 or n + 2"""
    for gap in (-2, 2):
        n = between(rng, 5, 100)
        yield n, n + gap, 1.0


@cases("expected_norm_sq")
def threshold(rng: Rng) -> Arguments:
    """p is n − 1, n or n + 1"""
    for gap in (0, -1, 1):
        n = between(rng, 5, 100)
        yield n, n + gap, 1.0


@cases("expected_norm_sq")
def default(rng: Rng) -> Arguments:
    """`sigma` is left out"""
    yield between(rng, 20, 40), between(rng, 3, 9)


@cases("smin_estimate")
def more_samples(rng: Rng) -> Arguments:
    """n is larger than p"""
    yield between(rng, 50, 63), between(rng, 2, 3)
    yield between(rng, 101, 120), between(rng, 82, 99)


@cases("smin_estimate")
def more_features(rng: Rng) -> Arguments:
    """p is larger than n"""
    yield between(rng, 5, 8), between(rng, 17, 24)
    yield between(rng, 82, 99), between(rng, 1000, 3000)


@cases("smin_estimate")
def equal(rng: Rng) -> Arguments:
    """p equals n"""
    n = between(rng, 5, 99)
    yield n, n


def _generator(rng: Rng) -> Rng:
    return np.random.default_rng(rng.integers(1 << 62))


@cases("simulate_noise_fit")
def few(rng: Rng) -> Arguments:
    """there are only a few trials"""
    # Far enough from square that a condition number of 10,000 has a probability below 1e-15.
    yield 7, 3, rng.uniform(0.3, 0.6), 4, _generator(rng)
    yield 4, 9, rng.uniform(2.2, 3), 3, _generator(rng)
    yield 8, 2, rng.uniform(1.3, 1.8), 10, _generator(rng)


# checks.py knows the law of `norm_sq` where min(n, p) is even, and that of `smin` where n and p
# differ by 1 or one of them is 1. Its bound on false failures counts on the number of these cases.


@cases("simulate_noise_fit", loose=BOTH)
def far_under(rng: Rng) -> Arguments:
    """p is well below n"""
    yield between(rng, 34, 38), 8, 1.0, between(rng, 25, 32), _generator(rng)


@cases("simulate_noise_fit", loose=BOTH)
def just_under(rng: Rng) -> Arguments:
    """p is n − 1"""
    yield 9, 8, 1.0, between(rng, 35, 45), _generator(rng)


@cases("simulate_noise_fit", loose=BOTH)
def one_feature(rng: Rng) -> Arguments:
    """p is 1"""
    yield between(rng, 40, 50), 1, 1.0, between(rng, 8, 12), _generator(rng)


@cases("simulate_noise_fit", loose=BOTH)
def far_over(rng: Rng) -> Arguments:
    """p is well above n"""
    yield 8, between(rng, 34, 38), 1.0, between(rng, 25, 32), _generator(rng)


@cases("simulate_noise_fit", loose=BOTH)
def just_over(rng: Rng) -> Arguments:
    """p is n + 1"""
    yield 8, 9, 1.0, between(rng, 35, 45), _generator(rng)


@cases("simulate_noise_fit", loose=BOTH)
def one_sample(rng: Rng) -> Arguments:
    """n is 1"""
    yield 1, between(rng, 40, 50), 1.0, between(rng, 8, 12), _generator(rng)


@cases("simulate_noise_fit", loose=BOTH)
def one_by_one(rng: Rng) -> Arguments:
    """n and p are both 1"""
    yield 1, 1, 1.0, between(rng, 80, 100), _generator(rng)


@cases("simulate_noise_fit", loose=BOTH)
def one_trial(rng: Rng) -> Arguments:
    """there is a single trial"""
    yield between(rng, 5, 12), 2, rng.uniform(0.5, 2), 1, _generator(rng)
