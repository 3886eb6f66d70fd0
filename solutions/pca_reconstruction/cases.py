from collections.abc import Sequence

import numpy as np

from grader.core.cases import cases

from ..drawing import Arguments, Rng, basis, between, cloud, falling, spectrum

Model = dict[str, np.ndarray]
BOTH = ("pca_transform", "pca_reconstruct")


def _fitted(rng: Rng, n: int, d: int) -> tuple[np.ndarray, Model]:
    """Data and their model."""
    X = cloud(rng, n, d, falling(rng, min(n - 1, d)))
    eigvals, axes = spectrum(rng, X - X.mean(axis=0))
    return X, {"mean": X.mean(axis=0), "components": axes, "eigvals": eigvals}


def _unseen(rng: Rng, n: int, d: int, r: int) -> tuple[np.ndarray, Model]:
    """A model with r components, and n samples with another centre and other axes than its own."""
    model = _fitted(rng, r if r < d else 2 * d, d)[1]
    shift = rng.uniform(1, 3, d) * rng.choice([-1, 1], d)
    return model["mean"] + shift + rng.normal(0, 1.5, (n, d)), model


@cases(*BOTH)
def new(rng: Rng) -> Arguments:
    """X is not the data that the model was fitted to"""
    for n, d, k in ((between(rng, 7, 8), 5, 2), (between(rng, 5, 6), 4, 3), (4, 3, 1)):
        yield *_unseen(rng, n, d, d), k


@cases(*BOTH)
def training(rng: Rng) -> Arguments:
    """X is the data that the model was fitted to"""
    yield *_fitted(rng, between(rng, 6, 9), 4), 2


@cases(*BOTH)
def complete(rng: Rng) -> Arguments:
    """all d components are kept"""
    yield *_unseen(rng, between(rng, 4, 6), 3, 3), 3


@cases(*BOTH)
def none(rng: Rng) -> Arguments:
    """k is 0"""
    yield *_unseen(rng, between(rng, 4, 6), 3, 3), 0


@cases(*BOTH)
def single(rng: Rng) -> Arguments:
    """X has just one row"""
    yield *_unseen(rng, 1, 4, 4), 2


@cases(*BOTH)
def wide(rng: Rng) -> Arguments:
    """the model has fewer components than features"""
    yield *_unseen(rng, 5, between(rng, 6, 7), 4), 2


@cases("pca_reconstruct")
def wide_complete(rng: Rng) -> Arguments:
    """k is r, and r is less than d"""
    yield *_unseen(rng, 4, between(rng, 5, 6), 3), 3


@cases("pca_reconstruct")
def reconstructed(rng: Rng) -> Arguments:
    """X is a reconstruction already"""
    model = _fitted(rng, 8, 4)[1]
    yield model["mean"] + rng.normal(1, 2, (5, 2)) @ model["components"][:2], model, 2


@cases("reconstruction_error")
def pairs(rng: Rng) -> Arguments:
    """X_hat differs from X"""
    for n, d, unit in ((between(rng, 6, 8), 3, 1), (2, 5, 30), (between(rng, 9, 12), 2, 0.02)):
        X = rng.normal(5, 2, (n, d))
        yield X * unit, (X + rng.normal(0.7, 1.5, (n, d))) * unit


def _mixed(
    rng: Rng, signal: np.ndarray, noise: np.ndarray, d: int
) -> tuple[np.ndarray, np.ndarray, Model]:
    """X, clean and a model along whose components these are the signal and the noise."""
    n, r = signal.shape
    model = _unseen(rng, n, d, r)[1]
    axes = model["components"]
    outside = np.eye(d) - axes.T @ axes
    clean = model["mean"] + signal @ axes + rng.normal(0, 0.3, (n, d)) @ outside
    return clean + noise @ axes + rng.normal(0, 0.3, (n, d)) @ outside, clean, model


def _scores(rng: Rng, gains: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Signal and noise such that keeping component j lowers the error by about gains[j] > -1."""
    n = between(rng, 6, 7)
    signal, noise = np.transpose([basis(rng, n, 2) for _ in gains]) * np.sqrt(n)
    return signal * np.sqrt(1 + rng.uniform(0.9, 1, len(gains)) * gains), noise


def _valley(rng: Rng, k: int, r: int) -> tuple[np.ndarray, np.ndarray]:
    return _scores(rng, [0.8 * 2 ** (k - j - 1) if j < k else -0.8 for j in range(r)])


@cases("best_denoising_k")
def valleys(rng: Rng) -> Arguments:
    """the error falls and then rises"""
    for k, r, d in ((2, 5, 5), (1, 4, 4), (between(rng, 3, 4), 5, 5), (between(rng, 1, 2), 3, 5)):
        yield _mixed(rng, *_valley(rng, k, r), d)


@cases("best_denoising_k")
def shifted(rng: Rng) -> Arguments:
    """X is far from the model's mean"""
    signal, noise = _valley(rng, 1, 4)
    signal[:, 1] += rng.choice([-3, 3])
    yield _mixed(rng, signal, noise, 4)


@cases("best_denoising_k")
def spiky(rng: Rng) -> Arguments:
    """one sample holds most of the noise"""
    signal, noise = rng.choice([-1, 1], (7, 3)) * [3, 1, 0.1], rng.uniform(-0.05, 0.05, (7, 3))
    noise[0, 1:] = signal[0, 1:] * [3.3, 8]
    yield _mixed(rng, signal, noise, 3)


@cases("best_denoising_k")
def nothing(rng: Rng) -> Arguments:
    """the best k is 0"""
    yield _mixed(rng, *_valley(rng, 0, 3), 3)


@cases("best_denoising_k")
def everything(rng: Rng) -> Arguments:
    """the best k is r"""
    for r, d in ((4, 4), (3, 4)):
        yield _mixed(rng, *_valley(rng, r, r), d)


@cases("best_denoising_k")
def bumpy(rng: Rng) -> Arguments:
    """the error has more than one local minimum"""
    for gains in ([2, -0.4, 1.5, -0.7], [2, -0.9, 0.3, -0.7]):
        yield _mixed(rng, *_scores(rng, gains), 4)
