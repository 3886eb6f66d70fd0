"""Keeps a test from unpickling a file that student code wrote, which would run that code here."""

import contextlib
import functools
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any

REFUSAL = "a test cannot unpickle a file from the worker's folder: have the student's code load it"


class _State:
    folder: Callable[[], str | None] | None = None
    has_opened = False


@contextlib.contextmanager
def refused_from(folder: Callable[[], str | None]) -> Iterator[None]:
    """Once a file in `folder()` has been opened, nothing is unpickled until the block ends."""
    _install()
    _State.folder, _State.has_opened = folder, False
    try:
        yield
    finally:
        _State.folder, _State.has_opened = None, False


@functools.cache
def _install() -> None:
    sys.addaudithook(_watch)


def _watch(event: str, args: tuple[Any, ...]) -> None:
    if event == "pickle.find_class" and _State.has_opened:
        raise pickle.UnpicklingError(REFUSAL)
    if event == "open" and _State.folder and not isinstance(args[0], int):
        folder, is_read = _State.folder(), args[2] & 3 != os.O_WRONLY
        if folder and is_read and os.path.realpath(os.fsdecode(args[0])).startswith(folder):
            _State.has_opened = True
