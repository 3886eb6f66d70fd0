"""Make the supported NumPy releases agree where a correct answer would otherwise depend on one."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


@functools.cache
def even_out_numpy() -> None:
    """For this whole process."""
    linalg = vars(np.linalg)
    # Newer releases return complex arrays even for real eigenvalues, and then a correct update
    # such as `theta -= gradient / eigvals(A).max()` raises.
    if np.iscomplexobj(np.linalg.eigvals([[1.0]])):
        linalg.update({name: _real_if_exact(linalg[name]) for name in ("eig", "eigvals")})
    # The default cutoff of NumPy 1 is so small that it takes rounding noise for rank.
    if np.__version__.startswith("1."):
        linalg["lstsq"] = _with_usual_cutoff(linalg["lstsq"])


def _real_if_exact(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @functools.wraps(function)
    def wrapped(a: Any) -> Any:
        result: Any = function(a)
        has_vectors = isinstance(result, tuple)
        if np.iscomplexobj(a) or (result[0] if has_vectors else result).imag.any():
            return result
        return type(result)(*(each.real for each in result)) if has_vectors else result.real

    return wrapped


def _with_usual_cutoff(lstsq: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(lstsq)
    def wrapped(a: Any, b: Any, rcond: float | None = None) -> Any:
        return lstsq(a, b, rcond)

    return wrapped
