"""Implicit regularization: which solution does gradient descent find?"""

import numpy as np


def gd_least_squares(F: np.ndarray, y: np.ndarray, theta0: np.ndarray, steps: int) -> np.ndarray:
    """Return theta, (p,), after exactly `steps` >= 0 steps of batch descent from theta0.

    F is (n, p) with full rank, y is (n,) and theta0 is (p,). The loss is |F theta - y|^2 / (2n),
    and the step size is 1 over the largest eigenvalue of F^T F / n.
    """
    raise NotImplementedError


def null_component(F: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Return the orthogonal projection of theta, (p,), onto the null space of F.

    F is (n, p), of any shape and any rank.
    """
    raise NotImplementedError


def gd_limit(F: np.ndarray, y: np.ndarray, theta0: np.ndarray) -> np.ndarray:
    """Return the exact point, (p,), that descent from theta0 converges to.

    F is (n, p), of any shape and any rank. y is (n,) and theta0 is (p,).
    """
    raise NotImplementedError


def gd_filter(s: np.ndarray, steps: int) -> np.ndarray:
    """Return the share that `steps` >= 0 steps have fitted along each singular direction.

    s holds the singular values of F in any order, and the result has the same shape and order.
    They may include zeros, but the largest is positive.
    """
    raise NotImplementedError
