import numpy as np

from grader.core.cases import cases

from ..drawing import Arguments, Rng, basis, between, matrix


def _layer(rng: Rng, n: int, d: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and weights whose product has clearly negative and clearly large entries."""
    while True:
        X, W = 2 * rng.normal(size=(n, d)), rng.normal(size=(d, p))
        if (X @ W).min() < -1 and (X @ W).max() > 7:
            return X, W


@cases("relu_random_features")
def layers(rng: Rng) -> Arguments:
    """there are several samples and features"""
    yield _layer(rng, 5, 3, between(rng, 6, 8))
    yield _layer(rng, between(rng, 6, 7), 5, 3)
    yield _layer(rng, 3, 2, between(rng, 9, 11))


@cases("relu_random_features")
def one_sample(rng: Rng) -> Arguments:
    """X has a single row"""
    yield _layer(rng, 1, 4, between(rng, 5, 6))


def _labels(rng: Rng, F: np.ndarray) -> np.ndarray:
    """Labels with a mean far from 0, and a sizeable part that F can fit."""
    while True:
        y = rng.normal(rng.uniform(1.5, 3), 1.5, len(F))
        if y.mean() > 1 and np.linalg.norm(F.T @ y) > 0.1 * np.linalg.norm(F) * np.linalg.norm(y):
            return y


@cases("fit_min_norm")
def tall(rng: Rng) -> Arguments:
    """F has more rows than columns, and full rank"""
    uneven = basis(rng, 6, 3) * [6, 1.5, rng.uniform(0.36, 0.45)] @ basis(rng, 3, 3)
    for F in (matrix(rng, between(rng, 7, 9), 4), uneven, matrix(rng, between(rng, 4, 5), 2)):
        yield F, _labels(rng, F)


@cases("fit_min_norm")
def wide(rng: Rng) -> Arguments:
    """F has more columns than rows"""
    for F in (matrix(rng, 3, between(rng, 5, 6)), matrix(rng, 4, between(rng, 7, 9))):
        yield F, _labels(rng, F)


@cases("fit_min_norm")
def deficient(rng: Rng) -> Arguments:
    """F does not have full rank"""
    # Exact copies and zeros, so that every usual cutoff finds the same rank.
    repeated_column = matrix(rng, between(rng, 6, 7), 3)[:, [0, 1, 0, 2]]
    repeated_row = matrix(rng, 3, between(rng, 5, 6))[[0, 1, 2, 1]]
    dead_column = np.insert(matrix(rng, 5, 2), 1, 0, axis=1)
    for F in (repeated_column, repeated_row, dead_column):
        yield F, _labels(rng, F)


def _penalised(rng: Rng, n: int, p: int, lam: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Columns with means of their own, and well-conditioned with or without them."""
    while True:
        F = matrix(rng, n, p) + rng.uniform(0.2, 0.9, p)
        s = np.linalg.svd(F, compute_uv=False)
        if s[-1] > max(0.4, s[0] / 12) and np.abs(F.mean(axis=0)).max() > 0.3:
            return F, _labels(rng, F), lam * rng.uniform(0.8, 1.2)


@cases("fit_ridge")
def tall_ridge(rng: Rng) -> Arguments:
    """F has more rows than columns, and there is no intercept"""
    yield _penalised(rng, between(rng, 7, 9), 4, 0.3)
    yield _penalised(rng, between(rng, 5, 6), 3, 0.04)


@cases("fit_ridge")
def wide_ridge(rng: Rng) -> Arguments:
    """F has more columns than rows, and there is no intercept"""
    yield _penalised(rng, 4, between(rng, 6, 8), 0.1)
    yield _penalised(rng, 3, between(rng, 5, 6), 1.7)


@cases("fit_ridge")
def with_intercept(rng: Rng) -> Arguments:
    """`intercept` is True"""
    yield *_penalised(rng, between(rng, 7, 9), 3, 0.2), True
    yield *_penalised(rng, between(rng, 5, 6), 2, 1.5), True
    yield *_penalised(rng, 4, between(rng, 6, 7), 0.06), True


def _trial(rng: Rng, n: int, d: int, m: int, p: int) -> tuple[object, ...]:
    """Data and a generator that give well-conditioned features, whichever way W is filled."""
    while True:
        X, seed = 1.5 * rng.normal(size=(n, d)), rng.integers(1 << 62)
        draws = np.random.default_rng(seed).standard_normal(d * p)
        layouts = np.array([draws.reshape(d, p), draws.reshape(p, d).T])
        s = np.linalg.svd(np.maximum(X @ layouts, 0), compute_uv=False)
        if (s[:, -1] > s[:, 0] / 12).all():
            y, f_test = rng.normal(1, 1.5, n), rng.normal(0.5, 1, m)
            return X, y, 1.5 * rng.normal(size=(m, d)), f_test, p, np.random.default_rng(seed)


def _lams(rng: Rng, *sizes: float) -> list[float]:
    return [size * rng.uniform(0.8, 1.2) for size in sizes]


@cases("rf_trial")
def few_features(rng: Rng) -> Arguments:
    """p is less than n"""
    yield *_trial(rng, between(rng, 9, 11), 3, 7, 4), _lams(rng, 0.3, 0.02, 1.5)
    yield *_trial(rng, between(rng, 7, 8), 5, 10, 3), _lams(rng, 0.05, 0.6)


@cases("rf_trial")
def many_features(rng: Rng) -> Arguments:
    """p is greater than n"""
    yield *_trial(rng, 5, 4, 8, between(rng, 9, 11)), _lams(rng, 0.4, 0.03)
    yield *_trial(rng, 4, 6, 5, between(rng, 7, 8)), _lams(rng, 0.1)


@cases("rf_trial")
def no_penalties(rng: Rng) -> Arguments:
    """`lams` is left out"""
    yield _trial(rng, between(rng, 10, 12), 4, 6, 5)
