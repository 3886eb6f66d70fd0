"""Plain data: the only thing that crosses from student code, and how it is written as bytes.

A plain value is None, a number, a string, an array, a random generator, an `Opaque`, or a list or
dict of those. The bytes are MessagePack, so reading them runs no code.
"""

import numbers
import struct
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from grader.core import draws

MAX_DEPTH = 6
MAX_ITEMS = 200
MAX_EMPTY_ROWS = 10_000
ARRAY, GENERATOR, OPAQUE = 1, 2, 3
DTYPES = {"b": "?", "i": "<i8", "u": "<f8", "f": "<f8", "c": "<c16"}


class Opaque:
    """Stands in for a value that is not plain data, and says what it was."""

    def __init__(self, what: str):
        self.what = what


def keep_freed_memory() -> None:
    """For a process that passes many large arrays, which would each fault in fresh pages.

    Once glibc has seen a block of this size freed, it reuses smaller ones instead of unmapping them.
    """
    np.empty(16 << 20, np.uint8)


def flatten(value: Any, max_bytes: int, depth: int = 0) -> Any:
    """Reduce what a student returned to plain data. A list of numbers becomes an array."""
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
        if array.size * 8 > max_bytes:
            return Opaque(f"an array of {array.size:,} numbers, which is too large")
        return array if array.dtype.kind in DTYPES else flatten(array.tolist(), max_bytes, depth)
    if value is None:
        return None
    if isinstance(value, str):
        return value[:200].encode(errors="replace").decode()
    if isinstance(value, numbers.Number):
        array = np.asarray(value)
        return array if array.dtype.kind in DTYPES else np.asarray(value, dtype=float)
    if depth >= MAX_DEPTH - 1 or not isinstance(value, Mapping | list | tuple):
        return Opaque(f"an object of type {type(value).__name__[:40]}")
    if len(value) * 8 > max_bytes:
        return Opaque(f"a collection of {len(value):,} items, which is too large")
    if isinstance(value, Mapping):
        keys = [key for key in value if isinstance(key, str)][:30]
        return {key: flatten(value[key], max_bytes, depth + 1) for key in keys}
    items = [flatten(item, max_bytes, depth + 1) for item in value]
    if all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items):
        return flatten(np.array(items), max_bytes, depth)
    return items[:10]


def as_scalars(value: Any) -> Any:
    """`flatten` makes a number an array with no axes. This makes it a NumPy scalar again."""
    if isinstance(value, dict):
        return {key: as_scalars(each) for key, each in value.items()}
    return value[()] if isinstance(value, np.ndarray) else value


def _write(value: Any) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind != "c":
        return value.item()
    if isinstance(value, np.ndarray | np.generic):
        kind = value.dtype.kind
        head = struct.pack(f"<cB{value.ndim}I", kind.encode(), value.ndim, *value.shape)
        return msgspec.msgpack.Ext(ARRAY, head + np.asarray(value, DTYPES[kind]).tobytes())
    if isinstance(value, np.random.Generator):
        return msgspec.msgpack.Ext(GENERATOR, draws.save(value))
    if isinstance(value, Opaque):
        return msgspec.msgpack.Ext(OPAQUE, value.what.encode(errors="replace"))
    raise TypeError(f"{type(value).__name__} is not plain data")


def _read(code: int, data: memoryview) -> Any:
    if code == ARRAY:
        shape = struct.unpack_from(f"<{data[1]}I", data, 2)
        flat = np.frombuffer(data, DTYPES[chr(data[0])], offset=2 + 4 * len(shape))
        return flat.reshape(shape).copy()
    if code == GENERATOR:
        return draws.restore(bytes(data))
    if code == OPAQUE:
        return Opaque(bytes(data[:200]).decode(errors="replace"))
    raise ValueError("unknown kind of value")


encode = msgspec.msgpack.Encoder(enc_hook=_write).encode
decode = msgspec.msgpack.Decoder(ext_hook=_read).decode


def decode_untrusted(data: bytes) -> Any:
    """Decode what a worker sent, or raise ValueError. Numbers come out as arrays."""
    budget = iter(range(MAX_ITEMS))

    def vet(value: Any, depth: int) -> None:
        if depth > MAX_DEPTH or next(budget, None) is None:
            raise ValueError("too deep or too many parts")
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            value = list(value.values())
        if isinstance(value, list):
            for item in value:
                vet(item, depth + 1)
        elif isinstance(value, np.ndarray):
            if value.ndim > MAX_DEPTH or max(value.shape, default=0) > len(data) + MAX_EMPTY_ROWS:
                raise ValueError("not a usable shape")
        elif not isinstance(value, str | Opaque | None):
            raise ValueError("not plain data")

    try:
        value = decode(data)
    except (msgspec.DecodeError, RecursionError, LookupError, TypeError, struct.error) as error:
        raise ValueError("not plain data") from error
    vet(value, 0)
    return value
