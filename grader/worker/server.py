"""The program that the grader starts: a server that forks confined workers, or one plain worker.

It holds NumPy, and never a check, an answer or a submission.
"""

import gc
import os
import socket
import sys
from pathlib import Path

import msgspec

from grader.worker import child, confine
from grader.worker.config import WorkerConfig
from grader.worker.prepare import prepare


def main(mode: str, settings: str) -> None:
    config = msgspec.json.decode(settings, type=WorkerConfig)
    incoming, outgoing = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    prepare(config)
    gc.freeze()
    gc.enable()
    if mode == "fork":
        try:
            confinement = confine.Confinement(config, Path.cwd())
            _silence(nowhere)
            _serve(socket.socket(fileno=incoming), child.Child(config), confinement)
        finally:
            # The grader may have been killed, so the scratch folder is the server's to remove.
            for path in Path.cwd().iterdir():
                path.unlink()
            Path.cwd().rmdir()
        os._exit(0)
    confine.restrain(config)
    _silence(nowhere)
    child.Child(config).serve(incoming, outgoing)


def _silence(nowhere: int) -> None:
    sys.stderr.flush()
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)


def _serve(control: socket.socket, worker: child.Child, confinement: confine.Confinement) -> None:
    """A socket asks for a worker and gets its id. An id asks for its end and gets its status."""
    workers: set[int] = set()
    try:
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 32, 1)
            if not message:
                return
            if not descriptors:
                workers.remove(int(message))
                answer = _end(int(message))
            elif answer := os.fork():
                workers.add(answer)
                os.close(descriptors[0])
            else:
                try:
                    confinement.enter(keep=descriptors[0])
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
