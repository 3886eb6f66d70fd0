"""A namespace that runs a submission's statements and calls its functions."""

import builtins
import sys
import warnings
from collections.abc import Callable, Iterable
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from grader.core import draws, plain
from grader.worker.protocol import Raised, Reply


class Interpreter:
    def __init__(self, imports: Iterable[str], reply_bytes: int = 1 << 20):
        allowed = {*imports, *sys.stdlib_module_names}
        provided: dict[str, ModuleType] = {}

        def provide(name: str, text: str) -> None:
            provided[name] = ModuleType(name)
            exec(text, vars(provided[name]))

        def guarded_import(name: str, *args: Any, **kwargs: Any) -> ModuleType:
            if name in provided:
                return provided[name]
            if (package := name.partition(".")[0]) not in allowed:
                raise ImportError(f"this assignment does not allow {package}", name=package)
            return __import__(name, *args, **kwargs)

        module = sys.modules["submission"] = ModuleType("submission")
        self.names: dict[str, Any] = vars(module)
        self.names["__file__"] = "submission.py"
        self.names["__builtins__"] = {
            **vars(builtins),
            "__import__": guarded_import,
            "__provide__": provide,
            "exit": sys.exit,
            "quit": sys.exit,
            "display": print,
        }
        self._reply_bytes = reply_bytes

    def run(self, code: CodeType) -> None:
        """Demo code such as `k = k(x)` does not get to replace a function with its result."""
        before = {name: self.names.get(name) for name in code.co_names}
        try:
            exec(code, self.names)
        finally:
            for name, value in before.items():
                if callable(value) and not callable(self.names.get(name)):
                    self.names[name] = value

    def function(self, name: str) -> Callable[..., Any]:
        if name not in self.names:
            raise NameError(f"name {name!r} is not defined", name=name)
        return self.names[name]  # type: ignore[no-any-return]

    def call(self, function: str, packed: list[bytes]) -> Reply:
        args = [plain.decode(value) for value in packed]
        # One function's taste in warnings must not fail another.
        with np.errstate(), warnings.catch_warnings():
            answer = self.function(function)(*args)
        reply = Reply(self.pack(answer))
        for position, value in enumerate(args):
            if isinstance(value, np.random.Generator):
                # Spawning children uses a generator too, and the next ones have to differ.
                value.random(getattr(value.bit_generator.seed_seq, "n_children_spawned", 0))
                reply.generators[position] = draws.save(value)[:32]
            elif not isinstance(value, int | float) and not _is_still(value, packed[position]):
                reply.changed.append(position)
        return reply

    def pack(self, value: Any) -> bytes:
        packed = plain.encode(plain.flatten(value, self._reply_bytes // 4))
        if len(packed) > self._reply_bytes - 10_000:
            return plain.encode(plain.Opaque(f"{len(packed):,} bytes of data, which is too large"))
        return packed


def _is_still(value: Any, packed: bytes) -> bool:
    try:
        return plain.encode(value) == packed
    except (TypeError, KeyError, OverflowError):
        return False


def describe(error: BaseException, filename: str) -> Raised:
    line, trace = None, error.__traceback__
    while trace is not None:
        if trace.tb_frame.f_code.co_filename == filename:
            line = trace.tb_lineno
        trace = trace.tb_next
    kind = next(
        each for each in type(error).__mro__ if each.__module__ in ("builtins", "numpy.linalg")
    )
    name = error.name if isinstance(error, NameError | ImportError) else None
    return Raised(kind.__name__, str(error)[:300].encode(errors="replace").decode(), line, name)
