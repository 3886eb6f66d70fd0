"""Calling a function on copies of its arguments, and noting what it did to them."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.boundary.operations import data_in
from grader.boundary.peer import MAX_OTHER_BYTES
from grader.boundary.table import MAX_BYTES
from grader.core import values
from grader.core.values.codec import Encoder, split
from grader.worker import standins
from grader.worker.protocol import Reply


def call_on_copies(
    function: Callable[..., Any], packed: list[bytes], max_bytes: int = MAX_BYTES
) -> Reply:
    args = [values.decode(value) for value in packed]
    # One function's taste in warnings must not fail another.
    with np.errstate(), warnings.catch_warnings():
        reply = Reply(copy_of(function(*args), max_bytes))
    for position, value in enumerate(args):
        if isinstance(value, np.random.Generator):
            is_unused = _is_still(value, packed[position])
            reply.generators[position] = b"" if is_unused else values.encode(value)
        elif not isinstance(value, int | float) and not _is_still(value, packed[position]):
            reply.changed.append(position)
    return reply


class Arguments:
    """Fresh copies for many calls. Arrays and numbers, which most arguments are, skip the codec."""

    def __init__(self, packed: list[bytes]):
        self._own = [(values.decode(each), each) for each in packed]

    def fresh(self) -> list[Any]:
        return [
            own.copy("K") if _is_numbers(own) else values.decode(packed)
            for own, packed in self._own
        ]

    def differ(self, args: list[Any]) -> bool:
        for value, (own, packed) in zip(args, self._own):
            if _is_numbers(own):
                if value.tobytes() != own.tobytes():
                    return True
            elif not isinstance(own, int | float | np.random.Generator) and not _is_still(
                value, packed
            ):
                return True
        return False


def _is_numbers(value: Any) -> bool:
    return type(value) is np.ndarray and not value.dtype.hasobject


def copy_of(value: Any, max_bytes: int = MAX_BYTES) -> bytes:
    """An object is copied as the data that it holds, or else only described."""
    try:
        packed = Encoder(_data_or_description, max_bytes=max_bytes).encode(value)
        if len(packed) <= max_bytes and len(split(packed)[0]) <= MAX_OTHER_BYTES:
            return packed
    except values.TooLarge:
        pass
    except RecursionError:
        return values.encode(values.Opaque("nested"))
    return values.encode(values.Opaque("large"))


def _data_or_description(value: Any) -> Any:
    if library := standins.shown_by(value):
        # A figure beside the answers does no harm.
        return values.Opaque(f"library:{library}")
    standins.refuse(value)
    if (data := data_in(value)) is NotImplemented:
        return values.Opaque(f"type:{type(value).__name__[:40]}")
    return data


def _is_still(value: Any, packed: bytes) -> bool:
    try:
        now = values.encode(value)
    except (values.NotData, RecursionError):
        return False
    # Some values, such as sets and recorded generators, have more than one spelling.
    return now == packed or now == values.encode(values.decode(packed))
