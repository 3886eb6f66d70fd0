import numpy as np

from grader.core.cases import cases

from ..drawing import (
    Arguments,
    Rng,
    basis,
    between,
    cloud,
    falling,
    matrix,
    spectrum,
    unsorted_cloud,
)

Model = dict[str, np.ndarray]


def _mixed_units(rng: Rng, n: int, d: int) -> np.ndarray:
    """Columns of very different spread, whose correlation matrix has well-separated eigenvalues.

    With n > d, `np.linalg.eig` does not find those in order by luck.
    """
    rank = min(n - 1, d)
    while True:
        X = cloud(rng, n, d, falling(rng, rank))
        found = np.linalg.eigvals(np.corrcoef(X.T)).real
        values = np.sort(found)[::-1][:rank]
        if (values[:-1] > 1.3 * values[1:]).all() and (np.diff(found) > 0).any():
            spread = rng.permutation(np.geomspace(0.05, 20, d)) * rng.uniform(0.8, 1.25, d)
            return np.asarray(X.mean(axis=0) + (X - X.mean(axis=0)) / X.std(axis=0) * spread)


@cases("fit_pca", signless=["components"])
def standardised(rng: Rng) -> Arguments:
    """`standardize` is true"""
    for d in (4, 5):
        yield _mixed_units(rng, between(rng, 2 * d + 1, 3 * d), d), True


@cases("fit_pca", signless=["components"])
def raw(rng: Rng) -> Arguments:
    """`standardize` is false"""
    yield unsorted_cloud(rng, between(rng, 6, 7), 4), False


@cases("fit_pca", loose=["components"])
def constant(rng: Rng) -> Arguments:
    """a column is constant"""
    # A whole number in 8 or 16 rows, so that every way of averaging finds a deviation of exactly 0.
    yield np.insert(_mixed_units(rng, 8, 3), between(rng, 1, 2), between(rng, 2, 9), axis=1), True
    yield np.insert(_mixed_units(rng, 16, 3), [0, 3], [-between(rng, 2, 9), 0], axis=1), True


@cases("fit_pca", loose=["components"])
def wide(rng: Rng) -> Arguments:
    """there are no more samples than features"""
    yield _mixed_units(rng, 4, between(rng, 5, 6)), True


def _model(X: np.ndarray, scale: np.ndarray, rng: Rng) -> Model:
    eigvals, axes = spectrum(rng, (X - X.mean(axis=0)) / scale)
    return {"mean": X.mean(axis=0), "scale": scale, "components": axes, "eigvals": eigvals}


def _unseen(rng: Rng, n: int, d: int, r: int, scaled: bool = True) -> tuple[np.ndarray, Model]:
    """A model with r components, and n samples with another centre and spread than its own."""
    X = _mixed_units(rng, r, d) if r < d else _mixed_units(rng, 2 * d, d)
    model = _model(X, X.std(axis=0) if scaled else np.ones(d), rng)
    shift = rng.uniform(1, 3, d) * rng.choice([-1, 1], d)
    return model["mean"] + (shift + rng.normal(0, 2, (n, d))) * model["scale"], model


@cases("pca_transform")
def new(rng: Rng) -> Arguments:
    """X is not the data that the model was fitted to"""
    for n, d, k in ((between(rng, 7, 8), 5, 2), (between(rng, 5, 6), 4, 1), (4, 3, 3)):
        yield *_unseen(rng, n, d, d), k


@cases("pca_transform")
def training(rng: Rng) -> Arguments:
    """X is the data that the model was fitted to"""
    X = _mixed_units(rng, between(rng, 8, 10), 4)
    yield X, _model(X, X.std(axis=0), rng), between(rng, 2, 3)


@cases("pca_transform")
def unscaled(rng: Rng) -> Arguments:
    """the model's scale is all ones"""
    yield *_unseen(rng, between(rng, 5, 7), 4, 4, scaled=False), 2


@cases("pca_transform")
def few_components(rng: Rng) -> Arguments:
    """the model has fewer components than features"""
    yield *_unseen(rng, 5, 6, 4), 2


@cases("pca_transform")
def none(rng: Rng) -> Arguments:
    """k is 0"""
    yield *_unseen(rng, between(rng, 4, 6), 3, 3), 0


def _regression(rng: Rng, n: int, k: int, m: int) -> tuple[np.ndarray, np.ndarray]:
    """Centred F with correlated columns, and centred Z whose R² are distinct and far from 0 and 1."""
    frame = rng.normal(size=(n, k + m))
    frame = np.linalg.qr(frame - frame.mean(axis=0))[0] * np.sqrt(n)
    shares = rng.permutation(np.linspace(0.25, 0.8, m) + rng.uniform(0, 0.1, m))
    weights = rng.normal(size=(k, m))
    explained = frame[:, :k] @ (weights / np.linalg.norm(weights, axis=0))
    Z = explained * np.sqrt(shares) + frame[:, k:] * np.sqrt(1 - shares)
    return frame[:, :k] @ matrix(rng, k, k), Z * rng.uniform(0.5, 4, m)


def _offset(rng: Rng, M: np.ndarray) -> np.ndarray:
    columns = M.shape[1]
    steps = rng.uniform(1, 3, columns) * rng.choice([-1, 1], columns)
    return np.asarray(M + steps * M.std(axis=0))


@cases("factor_r2")
def offset(rng: Rng) -> Arguments:
    """F and Z are not centred"""
    for n, k, m in ((between(rng, 9, 11), 2, 2), (between(rng, 12, 14), 3, 2), (8, 2, 3)):
        yield tuple(_offset(rng, M) for M in _regression(rng, n, k, m))


@cases("factor_r2")
def centred(rng: Rng) -> Arguments:
    """F and Z are centred"""
    yield _regression(rng, between(rng, 15, 17), 3, 2)


@cases("factor_r2")
def one_column(rng: Rng) -> Arguments:
    """F and Z have one column each"""
    yield tuple(_offset(rng, M) for M in _regression(rng, between(rng, 6, 7), 1, 1))


def _loaded(rng: Rng, r: int, d: int, component: int, sign: int, at: int | None = None) -> Model:
    """A model whose given component has a clear winner of this sign, which no neighbour shares.

    The winner is feature `at`, if that is given.
    """
    while True:
        axes = basis(rng, d, r).T
        sizes = np.abs(axes)
        second, winner = np.argsort(sizes[component])[-2:]
        others = [sizes[row].argmax() for row in {0, component - 1} - {component}]
        others += [sizes[:, component].argmax(), component]
        is_clear = sizes[component, winner] > 1.15 * sizes[component, second]
        if is_clear and winner not in others and at in (None, winner):
            break
    axes[component] *= sign * np.sign(axes[component, winner])
    scale = rng.permutation(np.geomspace(0.2, 20, d))
    eigvals = falling(rng, r)
    eigvals[-1] *= r == d
    eigvals *= d / eigvals.sum()
    return {"mean": rng.normal(0, 8, d), "scale": scale, "components": axes, "eigvals": eigvals}


@cases("dominant_feature")
def positive(rng: Rng) -> Arguments:
    """the largest loading is positive"""
    for r, d, component, at in (
        (6, 6, 1, 5),
        (7, 7, between(rng, 2, 4), None),
        (5, 5, 4, 0),
        (4, 8, 2, None),
    ):
        yield _loaded(rng, r, d, component, 1, at), component


@cases("dominant_feature")
def negative(rng: Rng) -> Arguments:
    """the loading that is largest in size is negative"""
    for r, d, component in ((6, 6, 0), (7, 7, between(rng, 1, 3)), (5, 8, 3)):
        yield _loaded(rng, r, d, component, -1), component


@cases("dominant_feature")
def default(rng: Rng) -> Arguments:
    """`component` is left at its default"""
    for d in (5, 7):
        yield (_loaded(rng, d, d, 0, 1),)
