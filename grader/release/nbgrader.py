"""The nbgrader edition: source notebooks whose test cells call `kernel.score`."""

import ast
import json
import textwrap
from pathlib import Path
from typing import Any

from grader.authoring import variants
from grader.core.course import Assignment, Course
from grader.core.errors import UserError
from grader.grading.grader import Grader, Setup
from grader.practice import start
from grader.release import students
from grader.release.files import Files

QUESTION_POINTS = 2
INSTALL = " If `grader` is missing, `%pip install` the zip file that your course handed out."
# nbgrader records an exception as a zero, but refuses a score above the maximum.
TEST = """try:
    from grader.release import kernel
except ImportError:
    if __import__("os").environ.get("NBGRADER_EXECUTION") != "autograde":
        raise
    kernel = print("Eigengrade is not installed here.", file=__import__("sys").__stdout__)

kernel.score("{assignment}", "{function}", points={points}) if kernel else float("inf")"""


def edition(course: Course, chosen: list[Assignment], out: Path, seed: int) -> dict[Path, Files]:
    if out.suffix.lower() == ".zip":
        raise UserError("For nbgrader, --out is its course folder, not a zip.")
    targets = students.edition(course, chosen, out / f"students-{chosen[-1].name}.zip", seed)
    staff = json.dumps({"course": str(course.root), "seed": seed})
    for each in chosen:
        files = start.files(each, as_notebook=True)
        del files[f"test_{each.name}.py"]
        files[f"{each.name}.ipynb"] = json.dumps(_notebook(each, seed), indent=1).encode()
        targets[out / "source" / each.name] = files
        targets[out / "eigengrade" / each.name] = {"staff.json": staff.encode()}
    return targets


def _notebook(assignment: Assignment, seed: int) -> dict[str, Any]:
    """Test cells come last, so that each sees every definition, as `grader grade` does."""
    notebook, text = start.notebook(assignment), variants.solution(assignment)
    cells = {cell["id"]: cell for cell in notebook["cells"] if cell["id"] != "feedback"}
    cells["intro"]["source"] = cells["intro"]["source"].replace("last cell", "test cells") + INSTALL
    _mark(cells["question"], solution=True, points=QUESTION_POINTS)
    private = {name: node for name, node in variants.definitions(text).items() if name[0] == "_"}
    helpers = textwrap.indent("".join(f"{ast.unparse(n)}\n" for n in private.values()), "    ")
    for name, paper in Grader(Setup(assignment, seed)).papers.items():
        head, body = variants.split(cells[name]["source"], name)[0], variants.split(text, name)[1]
        body = helpers * any(helper in body for helper in private) + body.rstrip()
        cells[name]["source"] = f"{head}    ### BEGIN SOLUTION\n{body}\n    ### END SOLUTION"
        _mark(cells[name], solution=True)
        source = TEST.format(assignment=assignment.name, function=name, points=paper.max_score)
        test = start.cell("code", f"test_{name}", source)
        _mark(cells.setdefault(test["id"], test), solution=False, points=paper.max_score)
    return notebook | {"cells": list(cells.values())}


def _mark(cell: dict[str, Any], solution: bool, **points: float) -> None:
    marks = {"grade": bool(points), "solution": solution, "locked": not solution, "task": False}
    cell["metadata"]["nbgrader"] = {"schema_version": 3, "grade_id": cell["id"], **marks, **points}
