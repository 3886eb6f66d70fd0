"""Finding a student's work on their own machine."""

from pathlib import Path

from grader.core.course import Assignment, Course
from grader.core.errors import NotASubmission, UserError
from grader.core.record import Submission
from grader.source.cells import Cell, read_cells
from grader.source.identify import identify

MAX_FILE_BYTES = 128 << 20


def read(*paths: Path) -> Submission:
    for path in paths:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise NotASubmission(f"{path} is not a file of at most {MAX_FILE_BYTES >> 20} MB.")
    return Submission(paths[0].stem, {str(path): path.read_bytes() for path in paths})


def assignment_of(path: Path, course: Course, name: str | None) -> Assignment:
    if name is not None:
        return course.assignment(name)
    try:
        return identify(path.stem, _cells(path), course.assignments())
    except NotASubmission as error:
        raise NotASubmission(f"{path}: {error}") from None


def work_on(assignment: Assignment, folder: Path) -> list[Path]:
    """A student's files for an assignment. Those with the name that `start` gave come first."""

    def answers(path: Path) -> bool:
        try:
            return identify(path.stem, _cells(path), assignment.siblings).name == assignment.name
        except UserError:
            return False

    name = assignment.name
    for pattern in (f"{name}.*", "*", f"../{name}/*"):
        paths = [path for path in sorted(folder.glob(pattern)) if path.suffix in (".py", ".ipynb")]
        if own := [path for path in paths if not path.name.startswith("test_") and answers(path)]:
            return own
    return []


def _cells(path: Path) -> list[Cell]:
    return read_cells(*read(path).files.values())
