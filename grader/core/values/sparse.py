"""SciPy's sparse matrices and arrays."""

from typing import Any

import numpy as np
from scipy import sparse

from grader.core.values.kinds import Kind, add

FORMATS = ("csr", "csc", "coo", "bsr", "lil", "dok", "dia")
CLASSES = {name: getattr(sparse, name) for f in FORMATS for name in (f"{f}_matrix", f"{f}_array")}
MAX_SIDE = 10**8


def _parts(matrix: Any) -> list[Any]:
    head = [type(matrix).__name__, matrix.shape]
    if matrix.format in ("csr", "csc", "bsr"):
        return [*head, matrix.data, matrix.indices, matrix.indptr]
    entries = matrix.tocoo()
    places = entries.coords if hasattr(entries, "coords") else (entries.row, entries.col)
    return [*head, entries.data, tuple(places)]


def _build(name: str, shape: tuple[int, ...], data: Any, *indices: Any) -> Any:
    """SciPy's compiled code trusts the indices, so they are checked in full."""
    if max(shape) > MAX_SIDE:
        raise ValueError("a sparse matrix of a vast shape")
    if len(indices) == 1:
        return CLASSES[name](sparse.coo_array((np.asarray(data), indices[0]), shape))
    matrix = CLASSES[name]((np.asarray(data), *map(np.asarray, indices)), shape)
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("not a sparse matrix")
    matrix.check_format(full_check=True)
    return matrix


def _refill(old: Any, new: Any) -> None:
    old.__dict__ = vars(new)


add(Kind("scipy.sparse", tuple(CLASSES.values()), _parts, _build, _refill))
