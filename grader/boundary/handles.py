"""Handles: stand-ins for objects of the other process, with a mirror class for each class there."""

import abc
import contextlib
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.boundary.operations import READABLE, SPECIAL, is_dunder

if TYPE_CHECKING:
    from grader.boundary.peer import Peer

UNSET = object()


def _ask(target: Any, operation: str, *args: Any) -> Any:
    __tracebackhide__ = True
    return facts_of(target).peer.operate(operation, target, *args)


class Facts:
    """What a mirror class knows. `real` is the same class in this process, if there is one."""

    def __init__(self, peer: "Peer", real: type | None, seems: type | None):
        self.peer, self.real = peer, real
        # A class that cannot be inherited from, but for which `isinstance` has to hold.
        self.seems = seems


def facts_of(target: Any) -> Facts:
    cls = target if issubclass(type(target), Mirror) else type(target)
    return vars(cls)["__facts__"]  # type: ignore[no-any-return]


def is_handle(value: Any) -> bool:
    return isinstance(type(value), Mirror) or type(value) in (Mirror, IterableMirror)


class Mirror(abc.ABCMeta):
    """The type of mirror classes. Calling one makes an object in the other process."""

    def __new__(mcs, name: str, bases: tuple[type, ...], names: dict[str, Any]) -> Any:
        if "__facts__" in names:
            return super().__new__(mcs, name, bases, names)
        # A `class` statement with a mirror as its base: the subclass is made on the other side.
        cell = names.pop("__classcell__", None)
        names.pop("__classdictcell__", None)
        base = next(each for each in bases if isinstance(each, Mirror))
        made = _ask(base, "subclass", name, bases, names)
        if cell is not None:
            cell.cell_contents = made
        return made

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return _ask(cls, "__call__", args, tuple(kwargs.items()))

    def __getattr__(cls, name: str) -> Any:
        if (is_dunder(name) and name not in READABLE) or name.startswith("_abc_"):
            raise AttributeError(name)
        return _ask(cls, "__getattr__", name)

    def __setattr__(cls, name: str, value: Any) -> None:
        if name.startswith(("_abc_", "__abstract")) or not _is_adopted(cls):
            return super().__setattr__(name, value)
        # `mock.patch` saves what it finds in the class's own dict, and later puts that back.
        if isinstance(own := vars(cls).get(name), Attribute) and own.original is UNSET:
            own.original = _ask(cls, "static", name)
        _ask(cls, "__setattr__", name, value.original if type(value) is Attribute else value)
        return None

    def __delattr__(cls, name: str) -> None:
        _ask(cls, "__delattr__", name)

    def __instancecheck__(cls, value: Any) -> bool:
        is_row = isinstance(value, tuple) and type(value).__name__ == cls.__name__
        return cls in type(value).__mro__ or is_row

    def __eq__(cls, other: object) -> bool:
        return other is cls or (other is not None and other is facts_of(cls).real)

    def __hash__(cls) -> int:
        return type.__hash__(facts_of(cls).real or cls)


class IterableMirror(Mirror):
    """For a class that is itself a collection, as an enumeration is."""

    def __iter__(cls) -> Any:
        return _ask(cls, "__iter__")

    def __len__(cls) -> Any:
        return _ask(cls, "__len__")

    def __getitem__(cls, key: Any) -> Any:
        return _ask(cls, "__getitem__", key)


def _is_adopted(cls: type) -> bool:
    """Not while it is being made, when Python itself looks at its attributes."""
    return id(cls) in facts_of(cls).peer.table.numbers


class Attribute:
    """A name that the class defines, so that `super()` finds it."""

    original: Any = UNSET

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, instance: Any, cls: type) -> Any:
        if not _is_adopted(cls):
            return None
        if instance is None:
            return _ask(cls, "__getattr__", self._name)
        return _ask(self._owner, "bind", self._name, instance)


class Handle:
    """The base of mirror classes. A handle holds nothing: its peer knows it by its identity."""

    def __getattribute__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name == "__class__":
            return facts_of(self).seems or type(self)
        if is_dunder(name) and name not in READABLE:
            return object.__getattribute__(self, name)
        return _ask(self, "__getattr__", name)

    def __getattr__(self, name: str) -> Any:
        # This hides a library base's own, which would run here after the other side has refused.
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        _ask(self, "__setattr__", name, value)

    def __deepcopy__(self, memo: Any) -> Any:
        return _ask(self, "__deepcopy__")

    def __reduce_ex__(self, protocol: Any) -> Any:
        raise TypeError("an object of another process cannot be pickled")

    # These two hide a library base's own as well.
    def __del__(self) -> None:
        pass

    def __init_subclass__(cls) -> None:
        pass


def _forwarder(name: str) -> Callable[..., Any]:
    def forward(self: Any, /, *args: Any) -> Any:
        __tracebackhide__ = True
        return _ask(self, name, *args)

    return forward


def _call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    return _ask(self, "__call__", args, tuple(kwargs.items()))


def _array(self: Any, dtype: Any = None, copy: Any = None) -> Any:
    if type(array := _ask(self, "__array__")) is not np.ndarray:
        raise TypeError("`__array__` did not give an array")
    return np.asarray(array, dtype)


def _exit(self: Any, kind: Any, error: Any, traceback: Any) -> Any:
    return _ask(self, "__exit__", kind, error, None)


def _as_method(self: Any, instance: Any, cls: type | None = None) -> Any:
    return self if instance is None else types.MethodType(self, instance)


for _name in ("__repr__", "__str__", "__format__", "__dir__", "__delattr__", "__copy__"):
    setattr(Handle, _name, _forwarder(_name))
METHODS: dict[str, Any] = {name: _forwarder(name) for name in SPECIAL}
METHODS |= {"__call__": _call, "__array__": _array, "__exit__": _exit}


def can_inherit(cls: type) -> bool:
    """Classes written in Python, whose instances need no setting up to be safe to touch."""
    is_small = cls.__basicsize__ <= Handle.__basicsize__ and not cls.__itemsize__
    is_plain = type(cls) in (type, abc.ABCMeta) and cls.__module__ != "builtins"
    return is_small and is_plain and all(map(can_inherit, set(cls.__bases__) - {object}))


def mirror(
    peer: "Peer",
    title: tuple[str, str, str | None],
    bases: list[Mirror],
    real: list[type],
    same: type | None,
    names: list[str],
    is_iterable: bool = False,
) -> Mirror:
    """`title` is the module, name and docstring.

    `real` lists the class's ancestors that this process has too, and `same` is the class itself.
    """
    module, name, doc = title
    own: dict[str, Any] = {"__module__": module, "__qualname__": name, "__doc__": doc}
    own |= {each: METHODS.get(each) or Attribute() for each in names if _may_define(each)}
    own.setdefault("__hash__", None if "__eq__" in own else object.__hash__)
    # A library's class is inherited for `isinstance` alone: none of its code may run on a handle.
    ancestors = (each for cls in filter(can_inherit, real) for each in cls.__mro__[:-1])
    for each, value in (item for cls in ancestors for item in vars(cls).items()):
        if _may_define(each):
            own.setdefault(each, METHODS.get(each) or Attribute())
        elif hasattr(value, "__get__") and not hasattr(Handle, each):
            own.setdefault(each, property())
    seems = next((cls for cls in real if not can_inherit(cls)), None)
    own["__facts__"] = Facts(peer, same, same or seems if seems else None)
    if same is types.FunctionType:
        own["__get__"] = _as_method
    parents: list[type] = [*bases] or [Handle]
    inherited = [c for c in real if can_inherit(c) and not any(c in p.__mro__ for p in parents)]
    metaclass, short = IterableMirror if is_iterable else Mirror, name.rpartition(".")[2]
    made: Mirror | None = None
    with contextlib.suppress(TypeError):
        made = metaclass(short, (*parents, *inherited), own)
    made = made if made is not None else metaclass(short, tuple(parents), own)
    made.__abstractmethods__ = frozenset()
    return made


def _may_define(name: str) -> bool:
    return name in SPECIAL or name == "__init__" or not (is_dunder(name) or name[:5] == "_abc_")
