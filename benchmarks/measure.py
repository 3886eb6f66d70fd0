"""Running a whole command, and printing what it cost."""

import contextlib
import os
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import psutil  # type: ignore[import-untyped, unused-ignore]

from grader.core.course import Course

COURSE = Course(Path(__file__).resolve().parents[1])
CORES = sorted(os.sched_getaffinity(0))
PACKAGES = ("eigengrade", "numpy", "pytest", "nbgrader", "otter-grader", "playwright")
SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Cost:
    seconds: float
    # Of the command and of every descendant that was waited for.
    cpu_seconds: float
    megabytes: float
    output: str


def run(
    *words: object,
    cwd: Path = COURSE.root,
    statuses: Collection[int] = (0,),
    weigh: bool = False,
    **variables: object,
) -> Cost:
    """Only with `weigh` is memory sampled, since that takes a little time from the command."""
    command = list(map(str, words))
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    peak, output, cpu, start = 0.0, None, _children_cpu(), time.perf_counter()
    with subprocess.Popen(
        command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        while output is None:
            try:
                output = process.communicate(timeout=SAMPLE_SECONDS if weigh else None)[0].decode()
            except subprocess.TimeoutExpired:
                peak = max(peak, _megabytes())
    if process.returncode not in statuses:
        sys.exit(f"`{' '.join(command)}` ended with status {process.returncode}:\n{output}")
    return Cost(time.perf_counter() - start, _children_cpu() - cpu, peak, output)


def descendants() -> list[psutil.Process]:
    return list(psutil.Process().children(recursive=True))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _megabytes() -> float:
    """PSS divides a shared page among its processes, so the sum counts it once."""
    total = 0.0
    for process in descendants():
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss / 1e6
    return total


def machine() -> str:
    found = {each.name.lower(): each.version for each in distributions()}
    versions = ", ".join(f"{name} {found[name]}" for name in PACKAGES if name in found)
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return (
        f"{len(CORES)} cores ({next(models, platform.machine())}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.platform()}, "
        f"load {os.getloadavg()[0]:.1f} at the start.\n"
        f"Python {platform.python_version()}, {versions}."
    )


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows appear as they are measured."""

    def show(cells: Sequence[object]) -> None:
        texts = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)

    print(f"\n### {title}\n")
    show(headings)
    show(["---"] * len(headings))
    for row in rows:
        show(row)


def against(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else '**missed**'}"
