"""The worker's side of the protocol. It runs in the same process as the student's code."""

import inspect
import io
import marshal
import os
import random
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import msgspec

from grader.core import plain
from grader.worker.config import WorkerConfig
from grader.worker.interpreter import Interpreter, describe
from grader.worker.protocol import HEADER, Call, Reply, Run, frame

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


class Child:
    """The server makes one and never uses it, so each worker that it forks has a fresh copy."""

    def __init__(self, config: WorkerConfig):
        self._interpreter = Interpreter(config.imports, config.reply_bytes)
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
