"""A test cell that patches a library, as in `del np.mean`, means the student's copy of it too."""

import ast
import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from grader.checks.namespace import Namespace
from grader.source.notebook import block

ABSENT = object()
# Run in the worker. `_patch_` holds a module's name, an attribute, and its new value if it has one.
APPLY = """_module_ = vars(__import__("importlib").import_module(_patch_[0]))
globals().setdefault("_saved_", {}).setdefault(_patch_[:2], _module_.pop(_patch_[1], None))
_module_.pop(_patch_[1], None)
_module_.update(zip(_patch_[1:2], _patch_[2:]))"""
UNDO = """vars(__import__("sys").modules[_patch_[0]])[_patch_[1]] = _saved_.pop(_patch_)"""


@functools.cache
def _targets(code: str) -> list[tuple[str, str]]:
    """The dotted name of each thing on which code sets, deletes or patches an attribute."""
    found = []
    for node in ast.walk(ast.Module(block(code).body, [])):
        match node:
            case ast.Attribute(owner, name, ast.Store() | ast.Del()):
                found.append((ast.unparse(owner), name))
            case ast.Call(function, [ast.Constant(str(path)), *_]) if _is(function, "patch"):
                found.append(path.rpartition(".")[::2])
            case ast.Call(function, [owner, ast.Constant(str(name)), *_]):
                if _is(function, "object", "setattr", "delattr"):
                    found.append((ast.unparse(owner), name))
    # The session itself follows patches of the built-ins and of the standard streams.
    return [each for each in found if each[0] not in ("builtins", "sys", "__main__")]


def _is(function: ast.expr, *names: str) -> bool:
    return ast.unparse(function).rpartition(".")[2] in names


class Main(ModuleType):
    """What `patch("__main__.helper")` finds: the student's names."""

    def __init__(self, names: Namespace, ask: Callable[..., Any]):
        super().__init__("__main__")
        vars(self).update(__names__=names, __ask__=ask)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name not in self.__names__:
            raise AttributeError(name)
        return self.__names__[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self.__ask__("set", name, value)

    def __delattr__(self, name: str) -> None:
        self.__ask__("delete", name)


@contextlib.contextmanager
def following_patches(
    code: str, names: Namespace, ask: Callable[..., Any], run: Callable[[str], None]
) -> Iterator[None]:
    """Whatever the cell does, each library is whole again after it, for the next student.

    The worker's copy is brought in line each time that the cell looks up a name of the student's.
    """
    imported = dict(_imports(code)) if _targets(code) else {}
    originals: dict[tuple[ModuleType, str], Any] = {}
    for dotted, name in _targets(code):
        first, dot, rest = dotted.partition(".")
        own = dict.get(names, first)
        package = imported.get(first) or (own.__name__ if type(own) is ModuleType else first)
        if type(module := sys.modules.get(package + dot + rest)) is ModuleType and hasattr(
            module, name
        ):
            originals[module, name] = getattr(module, name)
    sent = dict(originals)

    def follow() -> None:
        for (module, name), original in originals.items():
            if (now := vars(module).get(name, ABSENT)) is not sent[module, name]:
                sent[module, name] = now
                value = () if now is ABSENT or now is original else (now,)
                ask("set", "_patch_", (module.__name__, name, *value))
                run(UNDO if now is original else APPLY)

    main, names.before_lookup = sys.modules["__main__"], follow
    if "__main__" in code:
        sys.modules["__main__"] = Main(names, ask)
    try:
        yield
    finally:
        sys.modules["__main__"], names.before_lookup = main, None
        for (module, name), original in originals.items():
            setattr(module, name, original)
        follow()


def _imports(code: str) -> Iterator[tuple[str, str]]:
    """The names that a cell's own imports give to modules."""
    for node in block(code).body:
        if isinstance(node, ast.Import):
            yield from ((each.asname, each.name) for each in node.names if each.asname)
        elif isinstance(node, ast.ImportFrom):
            yield from (
                (each.asname or each.name, f"{node.module}.{each.name}") for each in node.names
            )
