"""Putting a right helper in the place of a student's own, inside the worker."""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any


def intercept(names: dict[str, Any], name: str, answer: Callable[..., Any]) -> None:
    """Have a function ask `answer(*args)` first, which gives a result in a tuple, or None.

    Its code is replaced where that is possible, so that calls through other names follow.
    """
    function: Any = names[name]
    own = function

    def intercepted(*args: Any, **kwargs: Any) -> Any:
        bound = inspect.signature(own).bind(*args, **kwargs)
        if kwargs:
            bound.apply_defaults()
        return (answer(*bound.args) or [own(*args, **kwargs)])[0]

    if isinstance(function, FunctionType) and not function.__closure__:
        own = FunctionType(function.__code__, function.__globals__, name, function.__defaults__)
        own.__kwdefaults__ = function.__kwdefaults__
        constants = [intercepted if each == "target" else each for each in _RELAY.co_consts]
        function.__code__ = _RELAY.replace(co_consts=tuple(constants))
    else:
        names.update({alias: intercepted for alias, each in names.items() if each is function})


def _relay(*args: Any, **kwargs: Any) -> Any:
    target: Any = "target"
    return target(*args, **kwargs)


_RELAY = _relay.__code__
