"""What an nbgrader test cell calls. It runs in the student's kernel."""

import contextlib
import json
import os
import sys
from pathlib import Path

import click

from grader.core.course import Course
from grader.core.errors import UserError
from grader.core.language import address, say, tr, translated
from grader.grading.grader import Grader, Setup
from grader.output.terminal import feedback
from grader.output.text import fill
from grader.practice.notebook import NotReady, grade_notebook
from grader.worker import confine


def score(name: str, function: str, points: float) -> float:
    """Print feedback and return the points earned. Under `autograde`, hidden checks count."""
    is_staff = os.environ.get("NBGRADER_EXECUTION") == "autograde"
    try:
        # nbgrader gives zero to a cell with any output on stderr.
        with contextlib.redirect_stderr(sys.stdout):
            course, seed = _staff(name) if is_staff else (Course.find(), None)
            with Grader(Setup(address(name, None, course), seed, confine.available())) as grader:
                graded = grade_notebook(grader, [function])
        result = translated(graded.result)
        if result.score is None or result.max_score != points:
            raise UserError(
                result.problem
                or tr(
                    "{function} is no longer worth {points:g} points.",
                    function=function,
                    points=points,
                )
            )
    except NotReady as error:
        print(say(str(error)), file=sys.stderr)
        return 0.0
    except Exception as error:
        if not is_staff:
            raise
        # An exception would be recorded as a zero. A score above the maximum makes nbgrader
        # fail this submission, and the kernel's own stdout reaches the terminal that runs it.
        print(f"Eigengrade cannot grade {name}: {error}", file=sys.__stdout__, flush=True)
        return float("inf")
    # `nbgrader validate` shows only stderr, and cuts long lines.
    stream = sys.stdout if is_staff or result.score == points else sys.stderr
    for line in click.unstyle(feedback(name, graded, hidden=is_staff)).splitlines():
        print(fill(line, 82, rest="    "), file=stream)
    return float(result.score)


def _staff(name: str) -> tuple[Course, int]:
    """Kept out of the notebook, because nbgrader's feedback shows even hidden tests."""
    wanted = Path("eigengrade", name, "staff.json")
    for folder in Path(sys.modules["IPython"].get_ipython().starting_dir).parents:
        if (folder / wanted).exists():
            settings = json.loads((folder / wanted).read_bytes())
            return Course.find(folder / settings["course"]), int(settings["seed"])
    raise UserError(f"nbgrader's course folder has no {wanted}, which `grader release` writes.")
