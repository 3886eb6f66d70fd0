import numpy as np

from grader.core.cases import cases

from ..drawing import Arguments, Rng, basis, between, cloud, falling, matrix, unsorted_cloud


@cases("fit_pca", signless=["components"])
def tall(rng: Rng) -> Arguments:
    """there are more samples than features"""
    for d in (4, between(rng, 5, 6)):
        yield (unsorted_cloud(rng, between(rng, 2 * d, 3 * d), d),)


@cases("fit_pca", signless=["components"])
def rescaled(rng: Rng) -> Arguments:
    """the data are in very small units"""
    yield (cloud(rng, between(rng, 5, 7), 3, falling(rng, 3)) * 1e-2,)


@cases("fit_pca", loose=["components"])
def wide(rng: Rng) -> Arguments:
    """there are no more samples than features"""
    n = between(rng, 3, 4)
    yield (cloud(rng, n, n + between(rng, 1, 3), falling(rng, n - 1)),)


@cases("fit_pca", loose=["components"])
def tied(rng: Rng) -> Arguments:
    """two eigenvalues are equal"""
    variances = falling(rng, 4)
    # Tied far below the tolerance, but not so closely that `eig` makes a complex pair of them.
    variances[1] = variances[0] * (1 - 1e-9)
    yield (cloud(rng, between(rng, 19, 24), 4, variances),)


@cases("explained_variance_ratio")
def spectra(rng: Rng) -> Arguments:
    """the eigenvalues are positive"""
    for count, unit in ((3, 1), (between(rng, 4, 6), 1e3), (between(rng, 7, 9), 1e-3)):
        yield (falling(rng, count) * unit,)


@cases("k_for_threshold")
def partway(rng: Rng) -> Arguments:
    """the threshold lies between two cumulative shares"""
    for k, unit in ((1, 1), (2, 1), (3, 50), (between(rng, 4, 5), 0.01), (6, 1)):
        eigvals = falling(rng, 6 if k == 6 else between(rng, 7, 9), 1.1, 1.8) * unit
        sums = np.cumsum([0, *eigvals]) / eigvals.sum()
        yield eigvals, float(sums[k - 1] + rng.uniform(0.1, 0.9) * (sums[k] - sums[k - 1]))


@cases("k_for_threshold")
def exact(rng: Rng) -> Arguments:
    """a cumulative share equals the threshold exactly"""
    for k in (between(rng, 1, 2), between(rng, 3, 4), None):
        # Whole numbers that add up to 128, so that every way of summing shares is exact.
        rest = np.sort(rng.integers(1, 12, between(rng, 5, 7)))[::-1]
        eigvals = np.array([128.0 - rest.sum(), *rest])
        yield eigvals, float(eigvals[:k].sum() / 128)


@cases("k_by_gap")
def cliffs(rng: Rng) -> Arguments:
    """one ratio stands out"""
    for k, count in (
        (3, 8),
        (1, 5),
        (2, 7),
        (between(rng, 4, 6), 9),
        (5, 6),
        (between(rng, 2, 4), 6),
    ):
        ratios = rng.uniform(1.7, 2.4, count)
        ratios[k] = rng.uniform(2.6, 3.2)
        yield (rng.uniform(1, 200) / np.cumprod(ratios),)
    # The largest difference is neither the first nor at the largest ratio.
    ratios = np.array([1, 1.1, 1.9, 1.4, 1.2, 2.8, 1.3]) * rng.uniform(1, 1.05, 7)
    yield (rng.uniform(1, 200) / np.cumprod(ratios),)


def _planes(rng: Rng, d: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal bases of two subspaces whose principal angles are distinct and far from 0 and 90°."""
    frame, angles = (
        basis(rng, d, 2 * k),
        np.linspace(rng.uniform(0.9, 1.3), rng.uniform(0.2, 0.5), k),
    )
    other = frame[:, :k] * np.cos(angles) + frame[:, k:] * np.sin(angles)
    return frame[:, :k] @ basis(rng, k, k), other @ basis(rng, k, k)


@cases("min_principal_cosine")
def orthonormal(rng: Rng) -> Arguments:
    """the columns are orthonormal"""
    yield _planes(rng, between(rng, 6, 8), 3)


@cases("min_principal_cosine")
def skewed(rng: Rng) -> Arguments:
    """the columns are not orthonormal"""
    for k in (2, 3):
        A, B = _planes(rng, 2 * k + between(rng, 1, 3), k)
        yield A @ matrix(rng, k, k), B @ matrix(rng, k, k)


@cases("min_principal_cosine")
def lines(rng: Rng) -> Arguments:
    """each subspace is a line"""
    A, B = _planes(rng, between(rng, 3, 5), 1)
    yield A, -B * np.sign(A.T @ B)
