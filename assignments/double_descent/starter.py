"""Double descent: more parameters than samples."""

import numpy as np

# The standard deviation of the noise on a label.
NOISE_STD = 0.3


def relu_random_features(X: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Return the (n, p) features max(0, XW) / √p, for X of shape (n, d) and W of shape (d, p)."""
    raise NotImplementedError


def fit_min_norm(F: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the (p,) vector of smallest norm among those that minimise ‖Fθ − y‖.

    F is (n, p), of any shape and any rank, and y is (n,).
    """
    raise NotImplementedError


def fit_ridge(F: np.ndarray, y: np.ndarray, lam: float, intercept: bool = False) -> np.ndarray:
    """Return the (p,) vector θ that minimises (1/n)‖Fθ − y‖² + lam ‖θ‖², where lam > 0.

    F is (n, p) and y is (n,). With intercept=True the model is b + Fθ, b is not penalised, and
    the result is (p + 1,): b first, then θ.
    """
    raise NotImplementedError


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
    raise NotImplementedError
