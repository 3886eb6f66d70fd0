"""The data of the lecture demos. It is given to you and is not graded."""

import numpy as np

TEACHER_DIM = 10
# Two orthogonal unit vectors.
U = np.ones(TEACHER_DIM) / np.sqrt(TEACHER_DIM)
V = U * (-1.0) ** np.arange(TEACHER_DIM)


def teacher_target(X: np.ndarray, kind: str = "lin+quad") -> np.ndarray:
    """The noiseless label of each row of X. `kind` is "linear", "lin+quad" or "tanh"."""
    along, across = X @ U, X @ V
    targets: dict[str, np.ndarray] = {
        "linear": along,
        "lin+quad": along + (across**2 - 1) / 2,
        "tanh": np.tanh(2 * along),
    }
    return targets[kind]


def make_teacher(
    n: int, rng: np.random.Generator, kind: str = "lin+quad", noise_std: float = 0.3
) -> tuple[np.ndarray, np.ndarray]:
    """n standard normal inputs X, and their noisy labels y."""
    X = rng.standard_normal((n, TEACHER_DIM))
    return X, teacher_target(X, kind) + noise_std * rng.standard_normal(n)


def make_lowrank(
    n: int, Lam: np.ndarray, noise_std: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Noisy data X, its hidden factors Z, and the clean signal. Lam is (features, factors)."""
    Z = rng.standard_normal((n, Lam.shape[1]))
    clean = Z @ Lam.T
    return clean + noise_std * rng.standard_normal(clean.shape), Z, clean
