"""The grader's end of the line to one worker. Deadlines and limits are enforced from here."""

import os
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from grader.worker.protocol import HEADER, Reply, frame
from grader.worker.scratch import is_too_full

TICK = 0.02
# A wait shorter than a tick may be the machine's doing, but many of them must not add up for ever.
SHORT_WAIT_SHARE = 0.25
GARBLED = "It wrote to the grader's connection, or returned something that cannot be sent."

_decode = msgspec.msgpack.Decoder(Reply).decode


class Stopped(Exception):
    """The worker is gone. The text is ours alone, so it is safe to show for a hidden case."""

    def __init__(self, label: str, text: str):
        super().__init__(text)
        self.label = label


@dataclass
class Budget:
    """Seconds that student code may still compute or sleep. Waiting for a free core is free."""

    seconds: float


class Channel:
    def __init__(
        self, line: socket.socket, pid: int, scratch: str, max_bytes: int, end: Callable[[], int]
    ):
        line.settimeout(TICK)
        self._line, self._pid = line, pid
        # The worker's current folder, and the only one that it may write to.
        self.scratch = scratch
        self._max_bytes, self._end = max_bytes, end
        self.is_open = True

    def exchange(self, request: object, budget: Budget) -> Reply:
        """Send a request, if any, and wait for the reply. On `Stopped` the worker has been ended."""
        try:
            reply = _decode(self._converse(b"" if request is None else frame(request), budget))
            self._inspect_scratch()
            return reply
        except Stopped:
            self.close()
            raise
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            self.close()
            raise Stopped("garbled reply", GARBLED) from None
        except (EOFError, ConnectionError):
            raise _ended(self.close()) from None

    def close(self) -> int:
        if not self.is_open:
            return 0
        self.is_open = False
        try:
            return self._end()
        finally:
            self._line.close()

    def _converse(self, request: bytes, budget: Budget) -> bytearray:
        unsent, received = memoryview(request), bytearray()
        ticked, computed = time.monotonic(), None
        if budget.seconds <= 0:
            raise timed_out()
        while True:
            try:
                if unsent:
                    unsent = unsent[self._line.send(unsent) :]
                elif chunk := self._line.recv(1 << 18 if received else 1 << 16):
                    received += chunk
                else:
                    raise EOFError
            except TimeoutError:
                pass
            if len(received) >= HEADER:
                size = int.from_bytes(received[:HEADER])
                if size > self._max_bytes or len(received) > HEADER + size:
                    raise Stopped("garbled reply", GARBLED)
                if len(received) == HEADER + size:
                    budget.seconds -= SHORT_WAIT_SHARE * min(time.monotonic() - ticked, TICK)
                    del received[:HEADER]
                    return received
            if (waited := time.monotonic() - ticked) >= TICK:
                ticked += waited
                computed = self._charge(budget, waited, computed)
                self._inspect_scratch()

    def _charge(self, budget: Budget, waited: float, before: float | None) -> float | None:
        """Charge for the last tick, and return the CPU time so far where the system tells it."""
        try:
            status = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
            computed = (int(status[11]) + int(status[12])) / os.sysconf("SC_CLK_TCK")
            asleep = 0 if status[0] == b"R" else min(waited, 2 * TICK)
            budget.seconds -= max(0 if before is None else computed - before, asleep)
        except OSError:
            computed = None
            budget.seconds -= waited
        if budget.seconds <= 0:
            raise timed_out()
        return computed

    def _inspect_scratch(self) -> None:
        if is_too_full(self.scratch):
            raise Stopped("writes too much", "It wrote too much to disk and was stopped.")


def timed_out() -> Stopped:
    text = "It timed out and was stopped. Look for a loop that never ends, or for a sleep."
    return Stopped("timed out", text)


def _ended(status: int) -> Stopped:
    if status >= 0:
        return Stopped("exits", "It ended the Python process (an exit call) instead of returning.")
    if -status == getattr(signal, "SIGKILL", None):
        return Stopped("killed", "It closed the grader's connection, or the system ended it.")
    return Stopped("crashes", "It crashed the Python process (a segmentation fault or the like).")
