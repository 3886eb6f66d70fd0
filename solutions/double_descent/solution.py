"""Double descent: more parameters than samples."""

import numpy as np

# The standard deviation of the noise on a label.
NOISE_STD = 0.3


def relu_random_features(X: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Return the (n, p) features max(0, XW) / √p, for X of shape (n, d) and W of shape (d, p)."""
    p = W.shape[1]
    Z: np.ndarray = X @ (W / np.sqrt(p))
    np.maximum(Z, 0, out=Z)
    return Z


def fit_min_norm(F: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the (p,) vector of smallest norm among those that minimise ‖Fθ − y‖.

    F is (n, p), of any shape and any rank, and y is (n,).
    """
    theta = np.linalg.lstsq(F, y, rcond=None)[0]
    return np.asarray(theta)


def fit_ridge(F: np.ndarray, y: np.ndarray, lam: float, intercept: bool = False) -> np.ndarray:
    """Return the (p,) vector θ that minimises (1/n)‖Fθ − y‖² + lam ‖θ‖², where lam > 0.

    F is (n, p) and y is (n,). With intercept=True the model is b + Fθ, b is not penalised, and
    the result is (p + 1,): b first, then θ.
    """
    n = len(F)
    centre = F.mean(axis=0)
    U, s, Vt = np.linalg.svd(F - centre if intercept else F, full_matrices=False)
    theta = Vt.T @ (s / (s**2 + n * lam) * (U.T @ y))
    return np.asarray(np.append(y.mean() - centre @ theta, theta) if intercept else theta)


def rf_trial(
    X: np.ndarray,
    y: np.ndarray,
    X_test: np.ndarray,
    f_test: np.ndarray,
    p: int,
    rng: np.random.Generator,
    lams: list[float] | tuple[float, ...] = (),
) -> dict[str, float | np.ndarray]:
    """Fit p random features to X (n, d) and y (n,), and test on X_test (m, d) and f_test (m,).

    Draw one W of shape (d, p) from rng, with normal entries of mean 0 and variance 1/d, and draw
    nothing else. With θ the minimum-norm fit to the training features F, return a dict with
        "train": the mean squared error of the predictions Fθ against y
        "test":  the mean squared error of the test predictions against f_test, plus NOISE_STD squared
        "norm":  the Euclidean norm of θ
        "smin":  the smallest of the min(n, p) singular values of F
        "ridge": (len(lams),) the same as "test" for ridge with each penalty, without an intercept
    """
    d = X.shape[1]
    W = rng.normal(0, 1 / np.sqrt(d), (d, p))
    F = relu_random_features(X, W)
    s, thetas = _fits(F, y, lams)
    theta = thetas[0]
    misses = _predict(X_test, W, thetas) - f_test
    errors = np.mean(misses**2, axis=1)
    return {
        "train": float(np.mean((F @ theta - y) ** 2)),
        "test": float(errors[0] + NOISE_STD**2),
        "norm": float(np.linalg.norm(theta)),
        "smin": float(s[-1]),
        "ridge": errors[1:] + NOISE_STD**2,
    }


def _fits(
    F: np.ndarray, y: np.ndarray, lams: list[float] | tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The singular values of F, which has full rank, and a row for each fit: no ridge, then lams."""
    # The triangle has the left singular vectors and values of F, and at most n columns.
    triangle = np.asarray(np.linalg.qr(F.T, mode="r")).T
    U, s, _ = np.linalg.svd(triangle, full_matrices=False)
    penalties = len(F) * np.array([0, *lams])[:, None]
    return s, y @ U / (s**2 + penalties) @ U.T @ F


def _predict(X: np.ndarray, W: np.ndarray, thetas: np.ndarray) -> np.ndarray:
    """A row of predictions for each fit, from blocks of features that fit in the cache."""
    blocks = np.array_split(X, len(X) * W.shape[1] // 100_000 or 1)
    return np.hstack([thetas @ relu_random_features(block, W).T for block in blocks])
