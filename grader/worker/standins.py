"""Inert stand-ins for libraries that are not allowed, and for values that could not be computed.

One can be called, indexed, printed and passed around. Using it as a value raises `Unavailable`.
"""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FrameType, ModuleType
from typing import Any, NoReturn

from grader.core.course import SHOWS

# What wraps a loop or a function without changing its results.
PROGRESS_BARS = {"tqdm", "tqdm_notebook", "track", "progressbar", "progress_bar", "alive_it"}
LOOPS: dict[str, Any] = {"tenumerate": enumerate, "tzip": zip, "tmap": map}
LOOPS |= dict.fromkeys(("trange", "tnrange", "prange"), range)
COMPILERS = {"jit", "njit"}
# No argument of a graded function comes from a library that is not allowed.
NEVER_TRUE = {"is_tensor", "issparse", "isspmatrix", "is_available"}
OPERATORS = "add sub mul matmul truediv floordiv mod pow and xor lshift rshift"
VALUE_METHODS = "bool int float complex index round abs neg pos invert lt le gt ge contains array array_function fspath next"


class Unavailable(ImportError):
    """A stand-in was used as a value."""

    def __init__(self, cause: BaseException, line: int | None = None):
        super().__init__(str(cause))
        self.cause, self.line = cause, line


class StandIn:
    """`cause` is why there is no real value, and `line` where the student's code asked for one."""

    __slots__ = ("_cause_", "_items_", "_line_", "_word_")
    _cause_: BaseException
    _items_: Iterable[Any] | None
    _line_: int | None
    _word_: str

    def __init__(
        self,
        cause: BaseException,
        line: int | None = None,
        word: str = "",
        items: Iterable[Any] | None = None,
    ):
        for name, value in zip(self.__slots__, (cause, items, line, word)):
            object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return StandIn(self._cause_, self._line_, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        word, first = self._word_, args[0] if args else kwargs.get("iterable")
        if word in NEVER_TRUE:
            return False
        if word in COMPILERS and callable(first):
            return first
        if word == "ic":  # icecream prints its argument, and gives it back.
            return first if len(args) == 1 else args
        is_bar = word in PROGRESS_BARS or getattr(self._cause_, "name", "") == "progressbar"
        items = LOOPS[word](*args) if word in LOOPS else first if is_bar else None
        return StandIn(self._cause_, self._line_ or _line(sys._getframe(1)), items=items)

    def __iter__(self) -> Iterator[Any]:
        return _raise(self) if self._items_ is None else iter(self._items_)

    def __len__(self) -> int:
        return _raise(self) if self._items_ is None else len(self._items_)  # type: ignore[arg-type]

    def __getitem__(self, key: object) -> "StandIn":
        return StandIn(self._cause_, self._line_)

    def __enter__(self) -> "StandIn":
        return self

    def _ignore_(self, *args: object) -> None:
        pass

    __setattr__ = __setitem__ = __delitem__ = __exit__ = _ignore_

    def __instancecheck__(self, value: object) -> bool:
        return False

    def __mro_entries__(self, bases: object) -> tuple[()]:
        return ()

    def __or__(self, other: object) -> Any:
        """`isinstance(X, pd.DataFrame | np.ndarray)` still knows an array."""
        return other if isinstance(other, type) else self

    __ror__ = __or__

    def __eq__(self, other: object) -> bool:
        return False if isinstance(other, type) or other is None else _raise(self)

    def __hash__(self) -> int:
        return id(self)

    def __deepcopy__(self, memo: object) -> "StandIn":
        return self

    def __repr__(self) -> str:
        return f"<{self._cause_}>"

    def __format__(self, spec: str) -> str:
        return repr(self)


def _raise(stand_in: StandIn, *args: object, **kwargs: object) -> NoReturn:
    raise Unavailable(stand_in._cause_, stand_in._line_)


for _name in [
    *VALUE_METHODS.split(),
    *(side + name for name in OPERATORS.split() for side in ("", "r")),
]:
    setattr(StandIn, f"__{_name}__", _raise)


def library(package: str) -> StandIn:
    return StandIn(
        ModuleNotFoundError(f"{package} is not allowed here", name=package), word=package
    )


def may_replace(new: object, old: object) -> bool:
    """A failed statement leaves a name as it was, and a missing library takes no name of code."""
    if type(new) is not StandIn or type(old) is StandIn:
        return True
    is_library = isinstance(new._cause_, ModuleNotFoundError)
    return is_library and not (callable(old) or isinstance(old, ModuleType))


def shown_by(value: object) -> str | None:
    """The library, if this stands in for a figure or the like."""
    name = getattr(value._cause_, "name", None) if type(value) is StandIn else None
    return name if name in SHOWS else None


def refuse(value: object) -> None:
    """An answer cannot be a stand-in."""
    if type(value) is StandIn:
        _raise(value)


def _line(frame: FrameType) -> int | None:
    return frame.f_lineno if "__stand_in__" in frame.f_builtins else None


def _being_handled() -> BaseException:
    """NumPy reports a stand-in that is put into an array as a ValueError of its own."""
    error = sys.exception()
    assert error is not None
    return error.__cause__ if isinstance(error.__cause__, Unavailable) else error


def _errors_to_skip(*others: type[Exception]) -> tuple[type[Exception], ...]:
    return (Exception,) if isinstance(_being_handled(), Unavailable) else others


def _stand_in() -> StandIn:
    """For the error that is being handled."""
    error = _being_handled()
    if isinstance(error, Unavailable):
        return StandIn(error.cause, error.line or _line(sys._getframe(1)))
    return StandIn(error)


def _attempt(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except Exception:
        return _stand_in()


def _decorator(decorator: Any) -> Any:
    return (lambda function: function) if type(decorator) is StandIn else decorator


def _zip(*each: Any, strict: bool = False) -> Iterator[Any]:
    """Beside real values, there are as many panels or colours as it takes."""
    if all(map(shown_by, each)) or not any(map(shown_by, each)):
        return zip(*each, strict=strict)
    return zip(*(itertools.repeat(one) if shown_by(one) else one for one in each))


class _AllSet(BaseException):
    """The student's own `except Exception` does not catch it."""


@contextlib.contextmanager
def _until_set(names: dict[str, Any], wanted: list[str]) -> Iterator[None]:
    """End the code inside as soon as each of these globals has a new value."""
    before, outer = {name: names.get(name, _AllSet) for name in wanted}, sys.gettrace()

    def trace(frame: FrameType, event: Any, value: Any) -> Any:
        if "__stand_in__" not in frame.f_builtins:
            return None
        if all(names.get(name, _AllSet) is not old for name, old in before.items()):
            raise _AllSet
        if outer:
            outer(frame, event, value)
        return trace

    sys.settrace(trace)
    try:
        with contextlib.suppress(_AllSet):
            yield
    finally:
        sys.settrace(outer)


# What the rewrites in `source.guards` call.
BUILTINS = {
    "__unavailable__": _errors_to_skip,
    "__stand_in__": _stand_in,
    "__attempt__": _attempt,
    "__decorator__": _decorator,
    "__file_errors__": (),
    "__zip__": _zip,
    "__until_set__": _until_set,
}
