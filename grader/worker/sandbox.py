"""Starting and ending workers: forked and confined where the kernel allows, else spawned."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import Any

import msgspec

from grader.worker.channel import Budget, Channel, Stopped
from grader.worker.config import WorkerConfig

START_SECONDS = 60
BOOT = (
    "import gc, sys; gc.disable(); sys.path[:] = sys.argv[3:]; del sys.argv[3:]\n"
    "from grader.worker.server import main; main(*sys.argv[1:])"
)
# What an interpreter and its BLAS need in order to start. No other variable is passed on.
INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ONE_THREAD = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class SandboxError(OSError):
    """A worker could not be started, through no fault of a submission's."""


class Sandbox:
    """Hands out workers. The server starts on first use, or ahead of it with `warm`."""

    def __init__(self, config: WorkerConfig, confined: bool):
        self.config, self.confined = config, confined
        self._server: subprocess.Popen[bytes] | None = None

    def warm(self) -> None:
        if self.confined and self._server is None:
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self._scratch = tempfile.mkdtemp(prefix="eigengrade-")
            with theirs:
                self._server = self._launch("fork", self._scratch, theirs, subprocess.DEVNULL)

    def start(self) -> Channel:
        channel = self._fork() if self.confined else self._spawn()
        try:
            channel.exchange(None, Budget(START_SECONDS))
        except Stopped as stop:
            raise SandboxError(f"A worker did not start. {stop}") from None
        return channel

    def close(self) -> None:
        if self._server is not None:
            with contextlib.suppress(OSError):
                self._control.shutdown(socket.SHUT_RDWR)
            self._control.close()
            self._server.wait()
            self._server = None
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _launch(self, mode: str, scratch: str, stdin: Any, stdout: Any) -> subprocess.Popen[bytes]:
        names = (*INHERITED, "PATH") if sys.platform == "win32" else INHERITED
        environment = {name: os.environ[name] for name in names if name in os.environ}
        environment |= dict.fromkeys(ONE_THREAD, "1")
        environment |= dict.fromkeys(("HOME", "TMPDIR", "TEMP"), scratch)
        environment |= {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}
        engine = os.path.dirname(sys.modules["grader"].__path__[0])  # noqa: PTH120
        paths = [*filter(os.path.isabs, sys.path), engine]
        settings = msgspec.json.encode(self.config).decode()
        return subprocess.Popen(
            [sys.executable, "-SBP", "-c", BOOT, mode, settings, *paths],
            stdin=stdin,
            stdout=stdout,
            bufsize=0,
            cwd=scratch,
            env=environment,
            start_new_session=True,
        )

    def _ask(self, message: bytes, descriptors: list[int]) -> int:
        try:
            socket.send_fds(self._control, [message], descriptors)
            return int(self._control.recv(32))
        except (OSError, ValueError):
            self.close()
            raise SandboxError("The process that starts workers has ended.") from None

    def _fork(self) -> Channel:
        self.warm()
        ours, theirs = socket.socketpair()
        with theirs:
            pid = self._ask(b"fork", [theirs.fileno()])

        def end() -> int:
            status = self._ask(b"%d" % pid, [])
            for entry in list(os.scandir(self._scratch)):
                os.unlink(entry)  # noqa: PTH108
            return status

        return Channel(ours, pid, self._scratch, self.config.reply_bytes, end)

    def _spawn(self) -> Channel:
        scratch = tempfile.TemporaryDirectory(prefix="eigengrade-", ignore_cleanup_errors=True)
        process = self._launch("spawn", scratch.name, subprocess.PIPE, subprocess.PIPE)
        assert process.stdin and process.stdout
        # Windows cannot wait on a pipe with a deadline, so threads join the pipes to a socket.
        ours, theirs = socket.socketpair()
        _pump(theirs.recv, process.stdin.write, process.stdin.close)
        _pump(process.stdout.read, theirs.send, lambda: theirs.shutdown(socket.SHUT_WR))

        def end() -> int:
            with contextlib.suppress(OSError, AttributeError):
                os.killpg(process.pid, 9)
            process.kill()
            status = process.wait()
            scratch.cleanup()
            return status

        return Channel(ours, process.pid, scratch.name, self.config.reply_bytes, end)


def _pump(
    read: Callable[[int], bytes], write: Callable[[bytes], int], finish: Callable[[], None]
) -> None:
    def copy() -> None:
        with contextlib.suppress(OSError):
            while data := read(1 << 16):
                while data:
                    data = data[write(data) :]
        with contextlib.suppress(OSError):
            finish()

    threading.Thread(target=copy, daemon=True).start()
