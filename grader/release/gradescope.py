"""The Gradescope edition: two scripts, the engine, and a course of one assignment."""

import sys
from pathlib import Path

from grader.core.course import Assignment, Course
from grader.core.errors import UserError
from grader.release.files import Files, course_files, engine, read


def edition(course: Course, chosen: list[Assignment], out: Path, seed: int) -> dict[Path, Files]:
    if len(chosen) != 1:
        raise UserError("An autograder is for one assignment: name it.")
    files = engine(chosen) | {"seed": b"%d" % seed, "python": b"%d.%d" % sys.version_info[:2]}
    files |= read("", *map(Path(__file__).with_name, ("setup.sh", "run_autograder")))
    files |= course_files("course/", course, chosen[0])
    staff = chosen[0].private("")
    files |= read("course/solutions/", staff, *staff.parent.glob("*.py"))
    return {out: files}
