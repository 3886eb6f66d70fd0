"""Feedback inside a running notebook, on its code as it now stands.

That is the saved file with the cells that were run since, read from top to bottom as staff will.
"""

import builtins
import contextlib
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grader.core.course import Assignment
from grader.core.errors import NotASubmission, UserError
from grader.core.language import address, say, translated
from grader.core.messages import msg
from grader.core.record import Graded, Submission
from grader.grading import drift
from grader.grading.grader import Grader, Setup
from grader.output.terminal import feedback
from grader.practice import files
from grader.practice.history import history_of, replay
from grader.source.cells import Cell
from grader.source.identify import mentioned
from grader.worker import confine

ONLY_RUN = msg(
    "No saved notebook was found, so this is about the cells run since the kernel started. "
    "After you delete or move cells, or if something is missing, restart and run all cells."
)


class NotReady(UserError):
    """The student has to run or save something before there is a true answer."""


def show_feedback(name: str, functions: Sequence[str], language: str | None = None) -> None:
    try:
        assignment = address(name, language)
        with Grader(Setup(assignment, None, confine.available())) as grader:
            graded = grade_notebook(grader, functions)
    except UserError as error:
        print(say(str(error)))
        return
    print(translated(graded.result).problem or feedback(name, graded, hidden=False))


def grade_notebook(grader: Grader, functions: Sequence[str]) -> Graded:
    """A note says which code was graded. Raises `NotReady` where that cannot be known."""
    if not hasattr(builtins, "get_ipython"):
        raise UserError(msg("This call is for notebooks. For a script, run `grader check FILE`."))
    shell, assignment = builtins.get_ipython(), grader.setup.assignment
    history, folder = history_of(shell), Path(shell.starting_dir)

    def grade(cells: list[Cell], *notes: str, by_position: bool = False) -> Graded:
        submission = _submission(cells, folder, by_position)
        if grader.setup.seed is not None:
            graded = drift.grade_or_flag(grader, submission, functions)
            graded.result.notes = []
        else:
            graded = grader.grade(submission, functions)
            graded.result.notes = [*drift.notes_for_student(grader, graded), *notes]
        return graded

    if "NBGRADER_EXECUTION" in os.environ:
        # nbgrader has run each cell once, from the top.
        return grade([run.cell for run in history.runs])
    if (path := _saved_notebook(shell, assignment)) is None:
        cells = replay([], history.runs)
        if not mentioned(cells, assignment):
            raise NotReady(msg("Run the cells that define your functions, then this one again."))
        return grade(cells, ONLY_RUN)

    saved, saved_at, folder = files.cells(path), path.stat().st_mtime, path.parent
    since = [run for run in history.runs if (run.time or history.started) > saved_at]
    cells = replay(saved, since)
    if _texts(cells) == _texts(saved):
        note = msg("This is {name} as it was last saved.", name=path.name)
    else:
        note = msg(
            "This includes cells that you have run since {name} was saved. Save it before you hand it in.",
            name=path.name,
        )
    graded = grade(cells, note, by_position=True)
    if history.started <= saved_at < history.watched_since:
        # The runs before the first check may be older than the saved file, or newer.
        other = replay(saved, history.runs)
        if _texts(other) != _texts(cells) and _outcome(grade(other)) != _outcome(graded):
            raise NotReady(
                msg(
                    "The cells that you have run differ from the saved {name}. Save the notebook, then run this cell again.",
                    name=path.name,
                )
            )
    return graded


def _saved_notebook(shell: Any, assignment: Assignment) -> Path | None:
    """The file that the editor names, else the newest beside the kernel that has this check."""
    if "google.colab" in sys.modules:
        return None  # A file in the runtime is only a copy of the open notebook.
    folder = Path(shell.starting_dir)
    for key in ("__vsc_ipynb_file__", "__session__"):
        named = Path(shell.user_ns.get(key) or "")
        for path in (named, folder / named.name):
            if path.suffix == ".ipynb" and path.is_file():
                return path
    for path in sorted(folder.glob("*.ipynb"), key=os.path.getmtime, reverse=True):
        with contextlib.suppress(NotASubmission):
            texts = _texts(files.cells(path))
            if any("grader" in text and assignment.name in text for text in texts):
                return path
    return None


def _submission(cells: list[Cell], folder: Path, by_position: bool) -> Submission:
    """Cells are numbered by their position, or else as `In [n]` numbers them."""
    stored = [
        {
            "cell_type": "code" if cell.is_code else "markdown",
            "source": cell.text,
            "shown_as": None if by_position else cell.number,
            "id": cell.labels[1] if len(cell.labels) > 1 else None,
            "metadata": {"nbgrader": {"grade_id": cell.labels[0]}} if cell.labels else {},
        }
        for cell in cells
    ]
    notebook = {"this notebook": json.dumps({"cells": stored}).encode()}
    return Submission("you", notebook | files.imported(cells, folder))


def _texts(cells: list[Cell]) -> list[str]:
    return [cell.text.strip() for cell in cells if cell.is_code and cell.text.strip()]


def _outcome(graded: Graded) -> list[tuple[float, str]]:
    return [(each.score, each.status) for each in graded.result.functions.values()]
