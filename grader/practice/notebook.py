"""Feedback inside a running notebook."""

import builtins
import json
from collections.abc import Sequence

from grader.core.course import Course
from grader.core.errors import UserError
from grader.core.record import Submission
from grader.grading.grader import Grader, Setup
from grader.output.terminal import feedback
from grader.worker import confine


def cells_run() -> Submission:
    """Every cell that this kernel has run, in order, so the latest definitions count."""
    if not hasattr(builtins, "get_ipython"):
        raise UserError("This call is for notebooks. For a script, run `grader check FILE`.")
    history = builtins.get_ipython().history_manager.input_hist_raw[1:]
    notebook = json.dumps({"cells": [{"source": source} for source in history]})
    return Submission("you", {"this notebook": notebook.encode()})


def show_feedback(name: str, functions: Sequence[str]) -> None:
    try:
        assignment = Course.find().assignment(name)
        with Grader(Setup(assignment, None, confine.available())) as grader:
            graded = grader.grade(cells_run(), functions)
    except UserError as error:
        print(error)
        return
    # A kernel's history is full of cells that were run again, so what was skipped is no news.
    graded.result.notes = []
    print(graded.result.problem or feedback(name, graded, hidden=False))
