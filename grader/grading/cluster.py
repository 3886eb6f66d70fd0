"""Grading on a Dask cluster. Each of its workers gets the assignment's files and runs a `Grader`."""

import shutil
import threading
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from grader.core.course import Assignment
from grader.core.errors import UserError
from grader.core.record import Graded, Submission
from grader.grading.grader import Grader, Setup
from grader.grading.pool import stream
from grader.worker import confine

try:
    import distributed
except ImportError:
    raise UserError('--scheduler needs Dask: pip install ".[cluster]"') from None

CONNECT_SECONDS = 10
# A process grades one submission at a time, however many threads Dask gives it.
_turn = threading.Lock()


class Station(distributed.WorkerPlugin):
    """Dask hands this to every worker, also to one that joins or restarts midway."""

    def __init__(self, setup: Setup):
        assignment = setup.assignment
        self.name = f"eigengrade-{uuid.uuid4().hex}"
        self._job = assignment.name, setup.seed, setup.confined, assignment.fingerprint()
        self._grader: Grader | None = None
        self._files = {}
        for side, folder in (("assignments", assignment.public), ("solutions", assignment.staff)):
            if folder is not None:
                # The other assignments' settings tell which one a misplaced file answers.
                shared = [*folder.parent.glob("*.py"), *folder.parent.glob("*/assignment.toml")]
                for path in filter(Path.is_file, [*folder.rglob("*"), *shared]):
                    self._files[Path(side, path.relative_to(folder.parent))] = path.read_bytes()

    def grade(self, batch: list[Submission], home: Path) -> list[Graded]:
        with _turn:
            self._grader = self._grader or self._prepare(home / self.name)
            return [self._grader.grade(submission) for submission in batch]

    def _prepare(self, root: Path) -> Grader:
        name, seed, confined, fingerprint = self._job
        if confined and not confine.available():
            raise UserError("A worker cannot confine student code. To go on anyway: --unconfined.")
        root.mkdir(mode=0o700, exist_ok=True)
        for path, data in self._files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
        staff = None if seed is None else root / "solutions" / name
        assignment = Assignment(root / "assignments" / name, staff)
        if assignment.fingerprint() != fingerprint:
            raise UserError("A worker has another version of Eigengrade than this machine.")
        return Grader(Setup(assignment, seed, confined, (root.parent,)))

    def teardown(self, worker: Any) -> None:
        with _turn:
            if self._grader is not None:
                self._grader.sandbox.close()
            shutil.rmtree(Path(worker.local_directory, self.name), ignore_errors=True)


def _grade(station: str, batch: list[Submission]) -> list[Graded]:
    worker: Any = distributed.get_worker()
    return list(worker.plugins[station].grade(batch, Path(worker.local_directory)))


def grade_on_cluster(
    setup: Setup, submissions: Iterable[Submission], address: str
) -> Iterator[Graded]:
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"There is no Dask scheduler at {address}: {error}") from None
    station = Station(setup)
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            client.register_plugin(station)
            try:
                submit, ahead = client.get_executor(pure=False).submit, 4 * len(client.nthreads())
                yield from stream(
                    lambda batch: submit(_grade, station.name, batch), submissions, ahead
                )
            finally:
                client.unregister_worker_plugin(station.name)
        except UserError:
            raise
        except Exception as error:
            text = f"The cluster failed ({type(error).__name__}: {error})."
            raise UserError(f"{text} Finished results are kept: run the command again.") from None
