"""The GitHub edition: a template repository whose workflow runs the public checks on each push."""

import json
import sys
from pathlib import Path
from string import Template

from grader.core.course import Assignment, Course
from grader.core.errors import UserError
from grader.core.language import speaking, tr
from grader.practice import handout, start
from grader.release import students
from grader.release.files import Files
from grader.release.leaks import refuse_leaks

# `grader grade` passes over a dot folder, so a clone can be graded as it is.
ENGINE = ".eigengrade"
IGNORED = b"__pycache__/\n.ipynb_checkpoints/\n.pytest_cache/\n.venv/\n"


def edition(course: Course, chosen: list[Assignment], out: Path, seed: int) -> dict[Path, Files]:
    if len(chosen) != 1:
        raise UserError("A template repository is for one assignment: name it.")
    (assignment,), language = chosen, course.language or "en"
    workflow = Template(Path(__file__).with_name("classroom.yml").read_text("utf-8")).substitute(
        python=json.dumps("{}.{}".format(*sys.version_info)), engine=ENGINE, language=language
    )
    with speaking(language, assignment):
        files = start.files(assignment, as_notebook=False) | start.files(assignment, True)
        files.setdefault("README.md", _readme(assignment, next(iter(files))).encode())
    files |= {f"{ENGINE}/{name}": data for name, data in students.project(course, chosen).items()}
    files |= {".github/workflows/classroom.yml": workflow.encode(), ".gitignore": IGNORED}
    refuse_leaks(files, course)
    return {out: files}


def _readme(assignment: Assignment, file: str) -> str:
    path = handout.find(assignment)
    text = path.read_text("utf-8-sig") if path else f"# {tr(assignment.settings.title)}\n"
    steps = tr(
        "Each push runs the public checks, and the Actions tab shows the feedback. To check on your own computer, with Python 3.11 or later:"
    )
    commands = f"python -m pip install ./{ENGINE}\ngrader check {file}"
    return f"{text}\n## {tr('Handing in')}\n\n{steps}\n\n```\n{commands}\n```\n"
