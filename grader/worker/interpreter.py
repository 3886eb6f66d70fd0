"""A namespace that runs a submission's statements and calls its functions."""

import builtins
import sys
from collections.abc import Callable, Iterable
from functools import partial
from types import CodeType, ModuleType
from typing import Any, TypeVar

from grader.boundary.table import MAX_BYTES
from grader.worker import standins, surroundings
from grader.worker.copies import call_on_copies
from grader.worker.protocol import Raised, Reply

T = TypeVar("T")
# What `from pylab import *` gives besides plotting. It leaves Python's own max, min and so on.
PYLAB = """
from numpy import *
from numpy.fft import *
from numpy.random import *
from numpy.linalg import *
from builtins import abs, bool, bytes, max, min, pow, round
import datetime, numpy, numpy as np, numpy.ma as ma, matplotlib, matplotlib as plt
def __getattr__(name):
    return getattr(plt, name)
"""


class Interpreter:
    def __init__(self, imports: Iterable[str]):
        self._allowed = {*imports, *sys.stdlib_module_names}
        # The course's modules and the student's other files, which are not on the disk here.
        self._modules: dict[str, ModuleType] = {}
        self._callables: dict[str, set[str]] = {}
        # The libraries in its reach, and whether it has code that could patch one.
        self._libraries, self._may_patch = {*surroundings.SHARED}, False
        self._builtins = {
            **vars(builtins),
            **standins.BUILTINS,
            "__import__": self._import,
            "__prepare__": self._prepare,
            "__provide__": self._provide,
            "exit": sys.exit,
            "quit": sys.exit,
            "display": _display,
            "get_ipython": standins.library("IPython"),
        }
        self._main = self._new_module("submission")
        self.names: dict[str, Any] = vars(self._main)

    def run(self, code: CodeType) -> None:
        """Run one step, in the module that its code is named after."""
        names = vars(self._modules.get(code.co_name, self._main))
        before = {name: names[name] for name in code.co_names if name in names}
        self._may_patch = self._may_patch or surroundings.sets_attributes(code)
        try:
            self._as_script(partial(exec, code, names))
        finally:
            for name in self._callables.get(code.co_name, set()).intersection(code.co_names):
                old = before.get(name, self._builtins.get(name))
                if callable(old) and not callable(names.get(name)):
                    names[name] = old
            for name, old in before.items():
                if not standins.may_replace(names.get(name), old):
                    names[name] = old

    def _as_script(self, action: Callable[[], T]) -> T:
        """If a missing file stops it, it runs again with stand-ins for what that would have given."""
        __tracebackhide__ = True
        outer = sys.argv, sys.setrecursionlimit
        sys.argv, sys.setrecursionlimit = (
            [self._main.__name__ + ".py"],
            surroundings.raise_recursion_limit,
        )
        try:
            return action()
        except (FileNotFoundError, PermissionError):
            self._builtins["__file_errors__"] = (FileNotFoundError, PermissionError)
            return action()
        finally:
            self._builtins["__file_errors__"] = ()
            sys.argv, sys.setrecursionlimit = outer

    def _prepare(self, name: str, callables: list[str], others: dict[str, list[str]]) -> None:
        """The first step calls this. `callables` are names that no plain value may take over."""
        self._main.__name__, self._main.__file__ = name, f"{name}.py"
        _register(self._main)
        self._modules |= {other: self._new_module(other) for other in others}
        for other in others:
            vars(self._modules[other])["__getattr__"] = self._sibling
        self._callables = {
            key: set(each) for key, each in {"<module>": callables, **others}.items()
        }

    def _sibling(self, name: str) -> ModuleType:
        """After `import src.utils`, that file also stands for its folder."""
        if name not in self._modules:
            raise AttributeError(f"the module has no attribute {name!r}")
        return self._modules[name]

    def _provide(self, name: str, text: str) -> None:
        self._modules[name] = self._new_module(name)
        exec(text, vars(self._modules[name]))

    def _new_module(self, name: str) -> ModuleType:
        module = ModuleType(name)
        vars(module).update(__file__=f"{name}.py", __builtins__=self._builtins)
        _register(module)
        return module

    def _import(self, name: str, *args: Any, **kwargs: Any) -> Any:
        package = name.partition(".")[0]
        if name == "pylab" and name not in self._allowed | self._modules.keys():
            if "matplotlib" in self._allowed:
                return __import__(name, *args, **kwargs)
            self._provide(name, PYLAB)
        if name in self._modules:
            return self._modules[name]
        if name == "argparse":
            return surroundings.ARGPARSE
        if package in self._allowed or package == "mpl_toolkits" and "matplotlib" in self._allowed:
            if isinstance(library := __import__(name, *args, **kwargs), ModuleType):
                self._libraries.add(library)
            return library
        return standins.library(package)

    def lookup(self, name: str) -> Any:
        if name not in self.names:
            raise NameError(f"name {name!r} is not defined", name=name)
        return self.names[name]

    def call(self, function: str, args: list[bytes], max_bytes: int = MAX_BYTES) -> Reply:
        """What one call patches in a library does not reach the next."""
        __tracebackhide__ = True
        call = partial(call_on_copies, self.lookup(function), args, max_bytes)
        if not self._may_patch:
            return self._as_script(call)
        with surroundings.restored(self._libraries):
            return self._as_script(call)


def _register(module: ModuleType) -> None:
    """Dataclasses and pickle look a module up by its name. One that is not a student's stays."""
    taken = sys.modules.get(module.__name__)
    if taken is None or "__stand_in__" in getattr(taken, "__builtins__", {}):
        sys.modules[module.__name__] = module


def _display(*values: object, **options: object) -> None:
    print(*values)


def describe(error: BaseException, filename: str) -> Raised:
    line, trace = None, error.__traceback__
    while trace is not None:
        if trace.tb_frame.f_code.co_filename == filename:
            line = trace.tb_lineno
        trace = trace.tb_next
    if isinstance(error, standins.Unavailable):
        cause = describe(error.cause, filename)
        cause.line = cause.line or error.line or line
        return cause
    kind = next(
        each for each in type(error).__mro__ if each.__module__ in ("builtins", "numpy.linalg")
    )
    name = error.name if isinstance(error, NameError | ImportError) else None
    return Raised(kind.__name__, str(error)[:300].encode(errors="replace").decode(), line, name)
