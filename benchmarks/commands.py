"""What each command costs, by assignment and by class size."""

import itertools
import shutil
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from benchmarks.classes import ASSIGNMENT, Batch, misbehaving
from benchmarks.measure import COURSE, against, run, table
from grader.authoring.sample import Sample, sample_class
from grader.core.course import Assignment

MILLISECONDS, PCA_MILLISECONDS, NOTEBOOK_RATIO = 60, 25, 1.2
LOOP_SECONDS, MEGABYTES = 5, 500
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


def processor_time(folder: Path, assignments: list[Assignment], students: int) -> None:
    def row(assignment: Assignment) -> list[object]:
        def cost(samples: Iterable[Sample]) -> float:
            """Repeats are filled in, each with a text of its own, so that all classes are as large."""
            filled = (
                replace(each, student=f"s{number}", preamble=f"# {number}\n{each.preamble}")
                for number, each in zip(range(students), itertools.cycle(samples))
            )
            return 1000 * Batch.of(filled, folder, assignment.name).grade().cpu_seconds / students

        samples = {each.student: each for each in sample_class(assignment, students)}
        batch = Batch.of(samples.values(), folder, assignment.name)
        mixed, results = 1000 * batch.grade().cpu_seconds / students, batch.results().submissions
        flawed = [r for r in results if any(f.status == "wrong" for f in r.functions.values())]
        right = cost(samples[r.student] for r in results if r.score == r.max_score)
        wrong = cost(samples[r.student] for r in flawed)
        scripts = cost(replace(each, is_notebook=False) for each in samples.values())
        notebooks = cost(replace(each, is_notebook=True) for each in samples.values())
        limit = PCA_MILLISECONDS if assignment == ASSIGNMENT else MILLISECONDS
        cheap = against(f"{limit} ms", max(mixed, right, wrong) <= limit)
        alike = against(f"{NOTEBOOK_RATIO}× scripts", notebooks <= NOTEBOOK_RATIO * scripts)
        return [f"`{assignment.name}`", mixed, right, wrong, cheap, scripts, notebooks, alike]

    table(
        f"Milliseconds of CPU per submission, in classes of {students:,}",
        ["assignment", "mixed", "right", "wrong", "target", "scripts", "notebooks", "target"],
        map(row, assignments),
    )


def endless_loop(folder: Path) -> None:
    """On one core, where no other core can hide the wait."""
    honest = list(sample_class(ASSIGNMENT, 30))
    without, looping = (
        Batch.of(samples, folder).grade(one_core=True).seconds
        for samples in (honest, [*honest, misbehaving("s999", "endless loop")])
    )
    verdict = against(f"{LOOP_SECONDS} s", looping - without <= LOOP_SECONDS)
    table(
        f"One endless loop in a class of {len(honest)} on one core, in seconds",
        ["without", "with", "extra", "target"],
        [[without, looping, looping - without, verdict]],
    )


def single_commands(folder: Path, assignments: list[Assignment]) -> None:
    course = folder / "course"
    for side in ("assignments", "solutions"):
        shutil.copytree(COURSE.root / side, course / side)
    run("grader", "list", "--course", course)
    lines = ["--help", "build {0}", "check {0}.py", "run {0}.py", "run --full {0}.py", "audit {0}"]
    lines.append("release {0} --out ../{0}.zip")

    def row(assignment: Assignment) -> list[object]:
        name = assignment.name
        shutil.copy(assignment.private("solution.py"), course / f"{name}.py")
        costs = (run("grader", *line.format(name).split(), cwd=course) for line in lines)
        return [f"`{name}`", *(cost.seconds for cost in costs)]

    headings = ["assignment", *(f"`{line.partition(' {')[0]}`" for line in lines)]
    table("Seconds for one command on the solution", headings, map(row, assignments))


def class_sizes(folder: Path, sizes: list[int]) -> None:
    exports = ["brightspace", "feedback"]

    def row(size: int) -> list[object]:
        batch = Batch.of(sample_class(ASSIGNMENT, size), folder)
        costs = [batch.grade(weigh=True), batch.grade(again=True, weigh=True)]
        costs += [run("grader", "export", e, "out", cwd=batch.folder, weigh=True) for e in exports]
        peak = max(cost.megabytes for cost in costs)
        small = against(f"{MEGABYTES} MB", peak < MEGABYTES)
        return [size, *(cost.seconds for cost in costs), open_report(batch), round(peak), small]

    timed = ["`grade`", "unchanged regrade", *(f"`export {e}`" for e in exports), "open the report"]
    headings = ["submissions", *timed, "peak MB", "target"]
    table(
        f"Seconds and memory by the size of a `{ASSIGNMENT.name}` class", headings, map(row, sizes)
    )


def open_report(batch: Batch) -> float:
    """In a browser that is already running, until a frame is drawn with every student counted."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        sys.exit("Opening the report needs `chromium` on the path.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        start = time.perf_counter()
        page.goto((batch.folder / "out" / "report.html").as_uri())
        page.get_by_role("status").filter(has_text=f"of {batch.size}").wait_for()
        page.evaluate("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
        return time.perf_counter() - start
