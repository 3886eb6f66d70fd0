"""Grading on all cores. Each process is forked from a prepared grader and has its own sandbox."""

import contextlib
import gc
import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from multiprocessing.util import Finalize
from typing import Any

from grader.core.errors import UserError
from grader.core.record import Graded, Submission
from grader.grading.grader import Grader, Setup
from grader.grading.setup import cores

BATCH = 4
BATCH_BYTES = 1 << 20
_grader: Grader


def grade_all(grader: Grader, submissions: Iterable[Submission], jobs: int) -> Iterator[Graded]:
    """Results come in any order. Submissions are read only a little ahead of the grading."""
    if jobs == 1:
        yield from map(grader.grade, submissions)
        return
    forks = sys.platform == "linux"
    grader.sandbox.close()
    gc.freeze()
    context = multiprocessing.get_context("fork" if forks else "spawn")
    # A process and its worker take turns, so they are fastest on one core. With cores to spare, the
    # system chooses, or two runs might crowd onto the same ones.
    seats = context.Value("i", 0) if forks and jobs == len(cores()) else None
    pool = ProcessPoolExecutor(jobs, context, _begin, (grader if forks else grader.setup, seats))
    try:
        yield from stream(lambda batch: pool.submit(_grade, batch), submissions, 2 * jobs)
    except BrokenExecutor:
        raise UserError("A grading process was killed. Run the command again to go on.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def stream(
    submit: Callable[[list[Submission]], Future[list[Graded]]],
    submissions: Iterable[Submission],
    ahead: int,
) -> Iterator[Graded]:
    """Keep `ahead` batches under way until all are done."""
    batches, running = _batches(submissions), set[Future[list[Graded]]]()
    while running := running | set(map(submit, itertools.islice(batches, ahead - len(running)))):
        done, running = wait(running, return_when=FIRST_COMPLETED)
        for future in done:
            yield from future.result()


def _batches(submissions: Iterable[Submission]) -> Iterator[list[Submission]]:
    batch: list[Submission] = []
    for submission in submissions:
        batch.append(submission)
        if len(batch) == BATCH or sum(map(len, submission.files.values())) > BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _begin(prepared: Grader | Setup, seats: Any) -> None:
    """`seats` counts the processes that have taken a core of their own."""
    global _grader
    if seats is not None:
        with seats.get_lock(), contextlib.suppress(OSError):
            os.sched_setaffinity(0, [cores()[seats.value]])
            seats.value += 1
    _grader = prepared if isinstance(prepared, Grader) else Grader(prepared)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Finalize(None, _grader.sandbox.close, exitpriority=0)
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _end_with(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _grade(batch: list[Submission]) -> list[Graded]:
    return [_grader.grade(submission) for submission in batch]
