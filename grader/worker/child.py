"""The worker's side of the protocol. It runs in the same process as the student's code."""

import inspect
import io
import marshal
import os
import random
import sys
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

import msgspec
import numpy as np

from grader.core import plain
from grader.worker.interpreter import Interpreter, describe
from grader.worker.protocol import HEADER, Call, Reply, Run, Terms, frame

MAX_PRINTED = 1000
_decode = msgspec.msgpack.Decoder(Run | Call).decode


class Printed(io.TextIOBase):
    """Keeps the start of what is written, and drops the rest."""

    text = ""

    def write(self, text: str) -> int:
        if len(self.text) <= MAX_PRINTED:
            self.text += text[: MAX_PRINTED + 1]
        return len(text)

    def take(self) -> str:
        text, self.text = self.text, ""
        if len(text) > MAX_PRINTED:
            text = text[:MAX_PRINTED] + "\n[It printed too much: the rest is dropped.]"
        return text.encode(errors="replace").decode()


def prepare(terms: Terms) -> None:
    """Do all that is the same for every submission, so that forked workers inherit it."""
    for package in terms.imports:
        __import__(package)
    sys.path[:] = [path for path in sys.path if path.startswith(sys.base_prefix)]
    sys.path[:] = [path for path in sys.path if not path.endswith("-packages")]
    sys.setrecursionlimit(5000)
    sys.breakpointhook = _do_nothing
    sys.modules["pdb"] = SimpleNamespace(set_trace=_do_nothing)  # type: ignore[assignment]
    warnings.simplefilter("ignore")
    np.random.seed(0)
    plain.keep_freed_memory()
    # The first call of each kind maps buffers and fills caches.
    square = np.cov(np.random.default_rng(0).normal(size=(3, 200)))
    for routine in (np.linalg.eigh, np.linalg.pinv, np.linalg.qr, np.linalg.inv, np.std):
        plain.decode(plain.encode(plain.flatten(routine(square), terms.reply_bytes)))


def _do_nothing(*args: Any, **kwargs: Any) -> None:
    pass


class Child:
    """The server makes one and never uses it, so each worker that it forks has a fresh copy."""

    def __init__(self, terms: Terms):
        self._interpreter = Interpreter(terms.imports, terms.reply_bytes)
        self._filename = ""

    def serve(self, incoming: int, outgoing: int) -> NoReturn:
        self._incoming, self._outgoing = incoming, outgoing
        printed = Printed()
        sys.stdin = io.StringIO()
        random.seed(0)
        reply = Reply()
        while True:
            request = self._exchange(reply)
            sys.stdout = sys.stderr = printed
            try:
                reply = self._handle(request)
            except BaseException as error:
                if isinstance(error, MemoryError):
                    self._interpreter.names.clear()
                reply = Reply(raised=describe(error, self._filename))
            reply.printed = printed.take()

    def _handle(self, request: Run | Call) -> Reply:
        if isinstance(request, Run):
            code = marshal.loads(request.code)
            self._filename = code.co_filename
            self._interpreter.run(code)
            return Reply()
        names = self._interpreter.names
        own = {name: names[name] for name in request.borrowed}
        names.update({name: self._borrow(name, function) for name, function in own.items()})
        try:
            return self._interpreter.call(request.function, request.args)
        finally:
            names.update(own)

    def _borrow(self, name: str, own: Callable[..., Any]) -> Callable[..., Any]:
        def borrowed(*args: Any, **kwargs: Any) -> Any:
            args = inspect.signature(own).bind(*args, **kwargs).args if kwargs else args
            packed = self._interpreter.pack(dict(zip(map(str, range(len(args))), args)))
            answer = self._exchange(Reply(packed, asks=name))
            return plain.decode(answer.args[0]) if answer.args else own(*args)

        return borrowed

    def _exchange(self, reply: Reply) -> Any:
        data = memoryview(frame(reply))
        while data:
            data = data[os.write(self._outgoing, data) :]
        return _decode(self._read(int.from_bytes(self._read(HEADER))))

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (chunk := os.read(self._incoming, min(size - len(data), 1 << 18))):
                os._exit(0)
            data += chunk
        return data
