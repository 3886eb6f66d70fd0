"""The program that the grader starts: a server that forks confined workers, or one plain worker.

It holds the libraries, and never a check, an answer or a submission.
"""

import gc
import os
import socket
import sys
import tempfile
from pathlib import Path

import msgspec

from grader.worker import child, confine, scratch
from grader.worker.config import WorkerConfig
from grader.worker.prepare import prepare


def main(mode: str, settings: str) -> None:
    config = msgspec.json.decode(settings, type=WorkerConfig)
    incoming, outgoing = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    packages = prepare(config)
    gc.freeze()
    gc.enable()
    if mode == "fork":
        root = Path.cwd()
        try:
            readable = [*confine.readable(config, packages), root / "data", *map(Path, config.data)]
            _serve(socket.socket(fileno=incoming), config, readable, nowhere)
        finally:
            # The grader may have been killed, so the folder is the server's to remove.
            scratch.empty(root)
            root.rmdir()
        os._exit(0)
    confine.restrain(config)
    _silence(nowhere)
    child.Child(config).serve(incoming, outgoing)


def _silence(nowhere: int) -> None:
    sys.stderr.flush()
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)


def _serve(
    control: socket.socket, config: WorkerConfig, readable: list[Path], nowhere: int
) -> None:
    """A folder and a socket ask for a worker, and get its id. An id ends it, and gets its status."""
    worker, workers = child.Child(config), set[int]()
    confinements: dict[bytes, confine.Confinement] = {}
    current = None
    try:
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 4096, 1)
            if not message:
                return
            if descriptors and message != current:
                current, folder = message, os.fsdecode(message)
                if current not in confinements:
                    confinements[current] = confine.Confinement(config, readable, Path(folder))
                    _silence(nowhere)
                os.chdir(folder)
                os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = folder
            if not descriptors:
                workers.remove(int(message))
                answer = _end(int(message))
            elif answer := os.fork():
                workers.add(answer)
                os.close(descriptors[0])
            else:
                try:
                    if "*" in config.imports and "sklearn" not in sys.modules:
                        # scikit-learn, when it is loaded on demand, reads this worker's own map.
                        own = [*readable, Path("/proc/self/maps")]
                        confinements[message] = confine.Confinement(config, own, Path.cwd())
                    confinements[message].enter(keep=descriptors[0])
                    worker.serve(descriptors[0], descriptors[0])
                finally:
                    os._exit(1)
            control.send(b"%d" % answer)
    finally:
        for pid in workers:
            _end(pid)


def _end(pid: int) -> int:
    os.kill(pid, 9)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
