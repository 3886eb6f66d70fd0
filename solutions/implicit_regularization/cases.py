import numpy as np

from grader.core.cases import cases

from ..drawing import Arguments, Rng, basis, between, falling, matrix


def _features(rng: Rng, n: int, p: int, rank: int | None = None, unit: float = 1) -> np.ndarray:
    return np.asarray(matrix(rng, n, p, rank) * unit)


def _slow_features(rng: Rng, n: int, p: int) -> np.ndarray:
    """The condition number is 40: harmless to a solver, but 10,000 steps do not converge."""
    return np.asarray(basis(rng, n, n) * np.geomspace(4, 0.1, n) @ basis(rng, p, n).T)


def _unsorted_features(rng: Rng, n: int) -> np.ndarray:
    """Square, and `np.linalg.eigvals` does not give the largest eigenvalue first by luck."""
    while True:
        F = _features(rng, n, n)
        if all(np.linalg.eigvals(gram).real.argmax() for gram in (F.T @ F, F @ F.T)):
            return F


def _deficient_features(rng: Rng) -> list[np.ndarray]:
    """The first has a row and a column of zeros, so that no inverse succeeds by rounding."""
    wide, tall = _features(rng, 4, between(rng, 6, 7), 2), _features(rng, between(rng, 5, 8), 5, 3)
    return [np.pad(_features(rng, 3, between(rng, 4, 5)), (0, 1)), wide, tall]


def _vector(rng: Rng, size: int) -> np.ndarray:
    return np.asarray(rng.uniform(0.5, 3, size) * rng.choice([-1, 1], size))


def _problem(rng: Rng, F: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """F, y and a start, with Fθ₀ and y of about the same size."""
    return F, _vector(rng, len(F)) * np.abs(F).max(), _vector(rng, F.shape[1])


# For descent, n and p differ by at most 1. With two zero eigenvalues, `np.linalg.eigvals` turns
# complex on some seeds, and a correct update in place would raise.


@cases("gd_least_squares")
def early(rng: Rng) -> Arguments:
    """there are more features than samples"""
    for n, unit, steps in ((3, 1, 1), (4, 10, 2), (between(rng, 5, 6), 0.1, 5)):
        yield *_problem(rng, _features(rng, n, n + 1, unit=unit)), steps


@cases("gd_least_squares")
def early_tall(rng: Rng) -> Arguments:
    """there are no more features than samples"""
    for p, steps in ((2, 2), (4, between(rng, 5, 7))):
        yield *_problem(rng, _features(rng, p + 1, p)), steps
    yield *_problem(rng, _unsorted_features(rng, 3)), 3


@cases("gd_least_squares")
def early_from_zero(rng: Rng) -> Arguments:
    """descent starts from zero"""
    F, y, theta0 = _problem(rng, _features(rng, 3, 4))
    yield F, y, np.zeros_like(theta0), between(rng, 3, 4)


@cases("gd_least_squares")
def successive(rng: Rng) -> Arguments:
    """one problem is run for one, two and three steps"""
    problem = _problem(rng, _features(rng, 4, 5))
    for steps in (1, 2, 3):
        yield *problem, steps


@cases("gd_least_squares")
def late(rng: Rng) -> Arguments:
    """there are hundreds of steps"""
    # In small units, so that stopping at a small gradient shows.
    F = _slow_features(rng, 3, 4) / 16
    yield *_problem(rng, F), between(rng, 210, 290)


@cases("gd_least_squares")
def tiny(rng: Rng) -> Arguments:
    """y and θ₀ are tiny"""
    # F keeps its size, so that no method's cut-off for singular values comes into play.
    F, y, theta0 = _problem(rng, _features(rng, 4, 3, unit=0.1))
    yield F, 1e-9 * y, 1e-9 * theta0, between(rng, 3, 5)


@cases("gd_least_squares")
def no_steps(rng: Rng) -> Arguments:
    """`steps` is 0"""
    yield *_problem(rng, _features(rng, 2, 3)), 0


@cases("null_component")
def wide(rng: Rng) -> Arguments:
    """the rows of F are independent"""
    for n, unit in ((3, 1), (2, 10), (5, 0.1)):
        F = _features(rng, n, n + between(rng, 2, 4), unit=unit)
        yield F, _vector(rng, F.shape[1])


@cases("null_component")
def tall(rng: Rng) -> Arguments:
    """F has more rows than columns, and no null space"""
    # With a row of zeros, solving with FFᵀ fails on every CPU, and not just by rounding.
    for p in (2, 4):
        yield np.pad(_features(rng, p + between(rng, 1, 3), p), ((0, 1), (0, 0))), _vector(rng, p)


@cases("null_component")
def deficient(rng: Rng) -> Arguments:
    """F does not have full rank"""
    for F in _deficient_features(rng):
        yield F, _vector(rng, F.shape[1])


@cases("gd_limit")
def wide_problem(rng: Rng) -> Arguments:
    """the rows of F are independent"""
    for n, unit in ((3, 1), (2, 10), (5, 0.1)):
        yield _problem(rng, _features(rng, n, n + between(rng, 2, 4), unit=unit))


@cases("gd_limit")
def from_zero(rng: Rng) -> Arguments:
    """descent starts from zero"""
    F, y, theta0 = _problem(rng, _features(rng, 4, between(rng, 6, 8)))
    yield F, y, np.zeros_like(theta0)


@cases("gd_limit")
def slow_problem(rng: Rng) -> Arguments:
    """F has a small singular value, along which descent is slow"""
    yield _problem(rng, _slow_features(rng, 3, between(rng, 4, 6)))


@cases("gd_limit")
def tall_problem(rng: Rng) -> Arguments:
    """F has more rows than columns"""
    for p in (2, 4):
        yield _problem(rng, _features(rng, p + between(rng, 2, 4), p))


@cases("gd_limit")
def deficient_problem(rng: Rng) -> Arguments:
    """F does not have full rank"""
    for F in _deficient_features(rng):
        yield _problem(rng, F)


@cases("gd_filter")
def descending(rng: Rng) -> Arguments:
    """the singular values come largest first"""
    for count, unit, steps in ((3, 1, 1), (4, 20, 2), (5, 0.05, 5), (8, 1, between(rng, 150, 400))):
        yield falling(rng, count, 1.6, 2) * unit, steps


@cases("gd_filter")
def shuffled(rng: Rng) -> Arguments:
    """the singular values do not come largest first"""
    yield falling(rng, 5)[[2, 4, 0, 1, 3]], between(rng, 3, 4)
    yield falling(rng, between(rng, 3, 4))[::-1], between(rng, 6, 9)


@cases("gd_filter")
def with_zero(rng: Rng) -> Arguments:
    """a singular value is 0"""
    yield np.append(falling(rng, 3), 0), between(rng, 3, 8)


@cases("gd_filter")
def unfitted(rng: Rng) -> Arguments:
    """`steps` is 0"""
    yield falling(rng, between(rng, 3, 5)), 0
