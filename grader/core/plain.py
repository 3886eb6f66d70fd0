"""The lenient reading of a result that checks on cases ask for: a list will do for an array.

In a plain value, every number and every regular nest of numbers is an array of bools, 64-bit
integers, floats or complex numbers. Other sequences are lists, and all else stays as it is.
"""

import decimal
import numbers
from typing import Any

import numpy as np

DTYPES = {"b": np.bool_, "i": np.int64, "u": np.float64, "f": np.float64, "c": np.complex128}

NUMERIC = (np.ndarray, np.generic, int, float, complex)


def keep_freed_memory() -> None:
    """For a process that passes many large arrays, which would each fault in fresh pages.

    Once glibc has seen a block of this size freed, it reuses smaller ones instead of unmapping them.
    """
    np.empty(16 << 20, np.uint8)


def flatten(value: Any) -> Any:
    if type(value) is np.ndarray and value.dtype == np.float64 and value.flags.c_contiguous:
        return value
    if isinstance(value, NUMERIC):
        array = np.asarray(value)
        if array.dtype.kind in DTYPES:
            return np.asarray(array, DTYPES[array.dtype.kind], order="C")
        if isinstance(value, int):
            return np.asarray(float(value) if value.bit_length() < 1024 else np.inf)
        return flatten(array.tolist()) if array.dtype.kind in "OUST" else value
    if isinstance(value, numbers.Real | decimal.Decimal):
        return np.asarray(float(value))
    if isinstance(value, dict):
        return {key: flatten(item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    if set(map(type, value)) == {float}:
        return np.array(value)
    items = [flatten(item) for item in value]
    if all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items):
        return np.array(items)
    return items


def as_scalars(value: Any) -> Any:
    """`flatten` makes a number an array with no axes. This makes it a NumPy scalar again."""
    if isinstance(value, np.ndarray):
        return value if value.ndim else value[()]
    if isinstance(value, dict):
        return {key: as_scalars(each) for key, each in value.items()}
    return [as_scalars(each) for each in value] if isinstance(value, list) else value


def as_argument(value: Any) -> Any:
    """A NumPy scalar that a case or a check happened to compute is meant as a Python number."""
    return value.item() if isinstance(value, np.number | np.bool_) else value
