"""A large class in which some submissions misbehave, and a search for the harm that they did."""

import contextlib
import ctypes
import itertools
import multiprocessing
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil  # type: ignore[import-untyped, unused-ignore]

from benchmarks.classes import ASSIGNMENT, MISBEHAVIOUR, SEED, SPOILED, Batch, misbehaving
from benchmarks.measure import CORES, descendants, table
from grader.authoring.sample import sample_class
from grader.core.record import Result
from grader.grading.grader import Grader, Setup
from grader.practice.files import read

SHARE = 0.02
PR_SET_CHILD_SUBREAPER = 36


def soak(folder: Path, students: int, load: int) -> None:
    samples = list(sample_class(ASSIGNMENT, students))
    count, kinds = max(round(SHARE * students), len(MISBEHAVIOUR)), {}
    for number, kind in zip(range(count), itertools.cycle(MISBEHAVIOUR)):
        place = number * students // count
        samples[place] = misbehaving(samples[place].student, kind)
        kinds[samples[place].student] = kind
    batch = Batch.of(samples, folder)
    (scratch := folder / "scratch").mkdir()
    # Orphans become children of this process, so none can hide by starting a session of its own.
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("This system cannot keep track of orphaned processes.")
    with busy_loops(load) as loops:
        seconds = batch.grade(TMPDIR=scratch).seconds
        strays = [each for each in descendants() if each.pid not in loops]
    faults = {"processes left": list(map(str, strays))}
    for stray in strays:
        with contextlib.suppress(psutil.NoSuchProcess):
            stray.kill()
    faults["scratch files or folders left"] = [path.name for path in scratch.iterdir()]

    results = {result.student: result for result in batch.results().submissions}
    paths = sorted((batch.folder / "submissions").iterdir())
    honest = [path for path in paths if path.stem not in kinds]
    faults["honest scores that differ when graded alone"] = [
        f"{alone.student}: {scores(results[alone.student])}, but alone {scores(alone)}"
        for alone in each_alone(honest)
        if scores(alone) != scores(results[alone.student])
    ]
    faults["misbehaviour not named, or costing other than its function"] = [
        f"{student} ({kind}): {results[student].functions[SPOILED].diagnosis}"
        for student, kind in kinds.items()
        if not is_contained(results[student], kind)
    ]
    one_of_each = [path for path in paths if path.stem in kinds][: len(MISBEHAVIOUR)]
    faults["descriptors left"] = descriptors_left(honest[0], one_of_each + honest[:100])

    title = f"{students:,} submissions in {seconds:.0f} s, beside {load} busy loops"
    rows = [[name, len(found)] for name, found in faults.items()]
    table(f"{title}; {count} misbehave in {len(MISBEHAVIOUR)} ways", ["fault", "count"], rows)
    if lines := [f"{name}: {each}" for name, found in faults.items() for each in found]:
        sys.exit("\n".join(lines))


@contextlib.contextmanager
def busy_loops(count: int) -> Iterator[set[int]]:
    """Each also ends by itself if this process is killed."""
    code = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    loops = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(count)]
    try:
        yield {loop.pid for loop in loops}
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def scores(result: Result) -> list[float | None]:
    return [result.score, *(function.score for function in result.functions.values())]


def is_contained(result: Result, kind: str) -> bool:
    spoiled = result.functions[SPOILED]
    is_named = MISBEHAVIOUR[kind][1] in (spoiled.diagnosis or "")
    return is_named and (spoiled.score, result.score) == (0, result.max_score - spoiled.max_score)


def each_alone(paths: list[Path]) -> list[Result]:
    """Each has a sandbox of its own, in a process forked from a grader that has graded nothing."""
    _unused_grader()
    with multiprocessing.get_context("fork").Pool(len(CORES), maxtasksperchild=1) as pool:
        return pool.map(_alone, paths, chunksize=1)


@cache
def _unused_grader() -> Grader:
    return Grader(Setup(ASSIGNMENT, SEED))


def _alone(path: Path) -> Result:
    with _unused_grader() as grader:
        return grader.grade(read(path)).result


def descriptors_left(first: Path, others: list[Path]) -> list[str]:
    """A command's exit closes whatever it leaked, so this looks at a grader that is still alive."""

    def held() -> set[str]:
        pids = [each.pid for each in (psutil.Process(), *descendants())]
        paths = [path for pid in pids for path in Path(f"/proc/{pid}/fd").iterdir()]
        # The descriptor that listed a folder is closed by now.
        return {f"{path} {path.readlink()}" for path in paths if path.is_symlink()}

    with Grader(Setup(ASSIGNMENT, SEED)) as grader:
        grader.grade(read(first))
        before = held()
        for path in others:
            grader.grade(read(path))
        return sorted(held() - before)
