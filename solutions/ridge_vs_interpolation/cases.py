import numpy as np

from grader.core.cases import cases

from ..drawing import Arguments, Rng, basis, between, matrix


def _problem(rng: Rng, n: int, p: int, *sizes: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Well-conditioned F, labels with a mean far from 0 that F partly fits, and penalties."""
    while True:
        F, y = matrix(rng, n, p), rng.normal(2, 1.5, n)
        if y.mean() > 1 and np.linalg.norm(y @ F) > 0.1 * np.linalg.norm(F) * np.linalg.norm(y):
            return F, y, np.array(sizes) * rng.uniform(0.8, 1.2)


@cases("ridge_path", "loo_errors")
def tall(rng: Rng) -> Arguments:
    """F has more rows than columns"""
    yield _problem(rng, between(rng, 7, 8), 4, 0.02, 0.3, 2)
    yield _problem(rng, between(rng, 5, 6), 3, 0.05, 0.6)


@cases("ridge_path", "loo_errors")
def wide(rng: Rng) -> Arguments:
    """F has more columns than rows"""
    yield _problem(rng, 4, between(rng, 6, 8), 0.01, 0.4)
    yield _problem(rng, 5, between(rng, 7, 9), 0.03, 0.2, 1.5)


@cases("ridge_path", "loo_errors")
def unordered(rng: Rng) -> Arguments:
    """the penalties are out of order, and one comes twice"""
    yield _problem(rng, between(rng, 5, 6), 2, 0.5, 0.02, 0.5, 0.1)


@cases("ridge_path", "loo_errors")
def one_penalty(rng: Rng) -> Arguments:
    """there is a single penalty"""
    yield _problem(rng, between(rng, 6, 7), 3, 0.15)


@cases("loo_errors")
def faint(rng: Rng) -> Arguments:
    """the penalty is close to zero"""
    while True:
        F, y, lams = _problem(rng, between(rng, 7, 8), 2, 1e-6)
        # No row has so much leverage that the others would be ill-conditioned without it.
        if np.sum(np.linalg.qr(F)[0] ** 2, axis=1).max() < 0.6:
            yield F, y, lams
            return


@cases("loo_errors")
def orthogonal(rng: Rng) -> Arguments:
    """the rows of F are orthogonal"""
    F, y, lams = _problem(rng, 3, between(rng, 4, 5), 0.1, 0.7)
    yield basis(rng, F.shape[1], 3).T * rng.uniform(1, 3, (3, 1)), y, lams


def _targets(rng: Rng, count: int) -> np.ndarray:
    """Their mean is far from 0, and their variance far from 1."""
    values = rng.normal(size=count)
    return np.asarray(
        (values - values.mean()) / values.std() * rng.uniform(1.3, 2.5) + rng.uniform(1, 4)
    )


@cases("null_risk")
def noisy(rng: Rng) -> Arguments:
    """there is noise"""
    for count, noise in ((5, 0.5), (between(rng, 7, 9), 1.5), (between(rng, 10, 14), 0.2)):
        yield _targets(rng, count), noise * rng.uniform(0.8, 1.2)


@cases("null_risk")
def noiseless(rng: Rng) -> Arguments:
    """`noise_std` is 0"""
    yield _targets(rng, between(rng, 4, 6)), 0.0


def _scatter(rng: Rng, means: np.ndarray, trials: int) -> np.ndarray:
    """Positive errors with exactly these means, and trials that disagree about what is best."""
    weights = rng.uniform(0.15, 1, (trials, *means.shape)) ** 2
    return np.asarray(means * weights / weights.mean(axis=0))


def _sweep(
    rng: Rng, shape: tuple[int, int, int], at: int, dips: list[int], best: tuple[int, int]
) -> tuple[object, ...]:
    """n is number `at` of the ps. The mean `test` is lowest at `dips`, each deeper than the one
    before, and the mean `ridge` is lowest at `best`."""
    trials, count, penalties = shape
    ps = 5 * np.cumsum(rng.integers(2, 9, count))
    lams = rng.uniform(1, 3) * 10.0 ** -np.arange(penalties, 0, -1)
    plain, tuned = rng.uniform(1.2, 2.4, count), rng.uniform(0.6, 1.2, (count, penalties))
    plain[dips] = rng.uniform(0.9, 1.1) * 0.7 ** np.arange(len(dips))
    tuned[best] = rng.uniform(0.4, 0.55)
    # Ascending, descending, or neither.
    lams = (lams, lams[::-1], np.roll(lams, 1))[count % 3]
    return ps, int(ps[at]), lams, _scatter(rng, plain, trials), _scatter(rng, tuned, trials)


@cases("compare_regimes")
def sweeps(rng: Rng) -> Arguments:
    """there are several trials, and ps goes beyond n"""
    yield _sweep(rng, (4, 6, 3), 3, [1, 5], (5, 1))
    yield _sweep(rng, (3, 7, 4), 4, [3, 4], (1, 3))
    yield _sweep(rng, (5, 6, 4), 2, [0, 4], (4, 0))
    yield _sweep(rng, (3, 8, 5), 5, [2], (5, 2))
    yield _sweep(rng, (4, 5, 2), 1, [0, 2], (0, 1))


@cases("compare_regimes")
def one_trial(rng: Rng) -> Arguments:
    """there is a single trial"""
    yield _sweep(rng, (1, 7, 3), 3, [2, 5], (4, 2))


@cases("compare_regimes")
def ends_at_n(rng: Rng) -> Arguments:
    """n is the largest of the ps"""
    yield _sweep(rng, (3, 4, 3), 3, [1], (2, 0))
