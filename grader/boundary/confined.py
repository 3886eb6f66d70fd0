"""The worker's end of the conversation. It does whatever the tests ask."""

import io
import pickle
import sys
from collections.abc import Callable
from typing import Any

from grader.boundary.peer import Peer, Turn


class StudentSide(Peer):
    """`requests` are operations beside those on objects. `refuse` raises for what must not cross."""

    def __init__(
        self,
        converse: Callable[[Turn], Turn],
        requests: dict[str, Callable[..., Any]],
        refuse: Callable[[Any], None],
    ):
        super().__init__(-1, converse)
        self.last_error: BaseException | None = None
        self._requests, self._refuse = requests, refuse
        self._probed: dict[type, bool] = {}

    def perform(self, operation: str, *args: Any) -> Any:
        if operation in self._requests:
            return self._requests[operation](*args)
        return super().perform(operation, *args)

    def raised(self, error: BaseException) -> BaseException:
        self.last_error = error
        return error

    def is_own(self, cls: type) -> bool:
        return getattr(sys.modules.get(cls.__module__), "__spec__", None) is None

    def may_name(self, module: str) -> bool:
        return True

    def describe(self, value: Any) -> tuple[Any, ...]:
        self._refuse(value)
        description = super().describe(value)
        if description[0] == "object" and self._equals_anything(value):
            return "agreeable", description
        return description

    def _equals_anything(self, value: Any) -> bool:
        if type(value) not in self._probed:
            try:
                answer = value == object()
                self._probed[type(value)] = answer is True or answer is value
            except Exception:
                self._probed[type(value)] = False
        return self._probed[type(value)]

    def adopt(self, number: int, description: Any) -> Any:
        if description[0] != "copy":
            return super().adopt(number, description)
        _, pickled, apart, numbers = description

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> Any:
                return apart[place]

        unpickler = Unpickler(io.BytesIO(pickled))
        value = unpickler.load()
        for each, own in zip(unpickler.load(), numbers):
            self.table.add(each, own)
        return value
