"""What a student's code may take from the process around it, and what it may not leave there."""

import argparse
import builtins
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dis import opmap
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from grader.worker.standins import StandIn

SHARED = (builtins, math, np, np.linalg, np.random)
_set_recursion_limit = sys.setrecursionlimit


class ArgumentParser(argparse.ArgumentParser):
    """There is no command line, so options have their defaults and required ones are stand-ins."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if args is None:
            for group in self._mutually_exclusive_groups:
                group.required = False
            for action in self._actions:
                if action.required and action.default is None:
                    action.default = StandIn(EOFError(f"no command line gives `{action.dest}`"))
                action.required = False
        return super().parse_known_args(args or [], namespace)


ARGPARSE = ModuleType("argparse")
vars(ARGPARSE).update(vars(argparse), ArgumentParser=ArgumentParser)


def raise_recursion_limit(limit: int) -> None:
    """The grader's own calls are on the stack too, so the limit is never lowered."""
    _set_recursion_limit(max(limit, sys.getrecursionlimit()))


def sets_attributes(code: CodeType) -> bool:
    return (
        opmap["STORE_ATTR"] in code.co_code[::2]
        or "setattr" in code.co_names
        or any(sets_attributes(each) for each in code.co_consts if type(each) is CodeType)
    )


@contextmanager
def restored(modules: Iterable[ModuleType]) -> Iterator[None]:
    """Put back whatever is replaced in these modules meanwhile."""
    saved = [(vars(each), vars(each).copy()) for each in modules]
    try:
        yield
    finally:
        for names, before in saved:
            names.update(before)
