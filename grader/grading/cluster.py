"""Grading on a Dask cluster. Each worker gets the assignment's files and a grading process."""

import itertools
import multiprocessing
import shutil
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

from grader.core.course import Assignment
from grader.core.errors import UserError
from grader.core.libraries import installed
from grader.core.record import Graded, Submission
from grader.grading.grader import Setup
from grader.grading.pool import KILLED, GradingProcess, flagged, grade_in, time_limit
from grader.worker import confine

try:
    import distributed
except ImportError:
    raise UserError('--scheduler needs Dask: pip install ".[cluster]"') from None

CONNECT_SECONDS = 10
# How long a cluster that has lost every worker is given to bring one back.
REPLACE_SECONDS = 60
BATCH = 4
BATCH_BYTES = 1 << 20
# A process grades one submission at a time, however many threads Dask gives it.
_turn = threading.Lock()


class Station(distributed.WorkerPlugin):
    """Dask hands this to every worker, also to one that joins or restarts midway."""

    def __init__(self, setup: Setup, max_score: float):
        assignment = setup.assignment
        self.name = f"eigengrade-{uuid.uuid4().hex}"
        self._job = assignment.name, setup.seed, setup.confined, assignment.fingerprint()
        self._limits = max_score, time_limit(assignment.settings)
        self._process: GradingProcess | None = None
        self._files = {
            Path("assignments", assignment.name, name): path.read_bytes()
            for name, path in assignment.data.items()
        }
        for side, folder in (("assignments", assignment.public), ("solutions", assignment.staff)):
            if folder is not None:
                # The other assignments' settings tell which one a misplaced file answers.
                shared = [*folder.parent.glob("*.py"), *folder.parent.glob("*/assignment.toml")]
                for path in filter(Path.is_file, [*folder.rglob("*"), *shared]):
                    self._files[Path(side, path.relative_to(folder.parent))] = path.read_bytes()

    def grade(self, batch: list[Submission], home: Path) -> list[Graded]:
        with _turn:
            if self._process is None:
                self._process = GradingProcess(self._prepare(home / self.name), *self._limits)
                # A nanny marks its worker as a process that may have no children.
                multiprocessing.current_process().daemon = False
            return list(grade_in([self._process], batch))

    def _prepare(self, root: Path) -> Setup:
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
            raise UserError(
                f"A worker has other versions of Eigengrade, Python or a library than this machine. It has {installed(assignment.libraries)}."
            )
        return Setup(assignment, seed, confined, (root.parent,))

    def teardown(self, worker: Any) -> None:
        with _turn:
            if self._process is not None:
                self._process.close()
            shutil.rmtree(Path(worker.local_directory, self.name), ignore_errors=True)


def _grade(station: str, batch: list[Submission]) -> list[Graded]:
    worker: Any = distributed.get_worker()
    return list(worker.plugins[station].grade(batch, Path(worker.local_directory)))


def grade_on_cluster(
    setup: Setup, max_score: float, submissions: Iterable[Submission], address: str
) -> Iterator[Graded]:
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"There is no Dask scheduler at {address}: {error}") from None
    station = Station(setup, max_score)
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            client.register_plugin(station)
            try:
                yield from _stream(client, station.name, max_score, _batches(submissions))
            finally:
                client.unregister_worker_plugin(station.name)
        except UserError:
            raise
        except Exception as error:
            text = f"The cluster failed ({type(error).__name__}: {error})."
            raise UserError(f"{text} Finished results are kept: run the command again.") from None


def _stream(
    client: Any, station: str, max_score: float, batches: Iterator[list[Submission]]
) -> Iterator[Graded]:
    """Submissions are read only a little ahead of the grading."""
    submit = client.get_executor(pure=False).submit
    running: dict[Future[list[Graded]], list[Submission]] = {}
    workers, checked = len(client.nthreads()) or 1, time.monotonic()
    while True:
        for batch in itertools.islice(batches, max(0, 4 * workers - len(running))):
            running[submit(_grade, station, batch)] = batch
        if not running:
            return
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            batch = running.pop(future)
            if not isinstance(future.exception(), distributed.KilledWorker):
                yield from future.result()
            else:
                yield from (flagged(submission, max_score, KILLED) for submission in batch)
        if time.monotonic() - checked >= 1:
            try:
                client.wait_for_workers(1, timeout=REPLACE_SECONDS)
            except TimeoutError:
                raise ConnectionError(f"it has had no worker for {REPLACE_SECONDS} s") from None
            workers, checked = len(client.nthreads()) or 1, time.monotonic()


def _batches(submissions: Iterable[Submission]) -> Iterator[list[Submission]]:
    batch: list[Submission] = []
    for submission in submissions:
        batch.append(submission)
        if len(batch) == BATCH or sum(map(len, submission.files.values())) > BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
