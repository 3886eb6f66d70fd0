"""Checking one file in a terminal: once, on every save, or with the debugger."""

import contextlib
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click

from grader.core.errors import UserError
from grader.core.language import say, tr, translated
from grader.core.messages import msg
from grader.grading.drift import notes_for_student
from grader.grading.grader import Grader
from grader.output.log import write_log
from grader.output.terminal import feedback
from grader.output.text import printable
from grader.practice import files
from grader.practice.debug import find_case, step_into


def check(grader: Grader, file: Path, functions: Sequence[str], debug: bool) -> bool:
    """Show the feedback, and say whether the file has full marks."""
    assignment, submission = grader.setup.assignment, files.read(file)
    graded = grader.grade(submission, functions)
    problem = translated(graded.result).problem
    if graded.log:
        log = write_log(Path(tempfile.mkdtemp(prefix="eigengrade-")), graded)
        raise UserError(
            msg(
                "{problem} It is not your mistake. Send your staff {log}.", problem=problem, log=log
            )
        )
    if problem:
        raise UserError(problem)
    graded.result.notes += notes_for_student(grader, graded)
    click.echo(feedback(assignment.name, graded, hidden=grader.setup.seed is not None))
    failures = [
        (name, failure.case)
        for name, each in graded.result.functions.items()
        for failure in each.failures
        if failure.case
    ]
    if debug and failures:
        name, case = failures[0]
        click.echo(
            "\n"
            + tr(
                "Debugging {name} on the case {case}. Type `help` for commands, `q` to leave.",
                name=name,
                case=case,
            )
        )
        step_into(submission, assignment, find_case(assignment, name, case))
    return graded.result.score == graded.result.max_score


def watch(grader: Grader, file: Path, functions: Sequence[str], debug: bool) -> None:
    """Many editors save by replacing the file, which may then be gone for a moment."""
    checked = None
    while True:
        with contextlib.suppress(FileNotFoundError):
            if checked != (saved := file.stat().st_mtime_ns):
                checked = saved
                click.clear()
                try:
                    check(grader, file, functions, debug)
                except UserError as error:
                    click.echo(printable(say(str(error))))
                click.echo(tr("Waiting for the next save. Ctrl-C stops."))
        time.sleep(0.1)
