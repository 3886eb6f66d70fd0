"""Finding a student's work on their own machine."""

import contextlib
import re
from pathlib import Path

from grader.core.course import Assignment, Course
from grader.core.errors import NotASubmission, UserError, about
from grader.core.messages import msg
from grader.core.record import Submission
from grader.source.cells import Cell, read_cells
from grader.source.identify import identify, read_candidates
from grader.worker import confine

MAX_FILE_BYTES = 128 << 20
MAX_IMPORTED = 50
IMPORT = re.compile(r"^[ \t]*(?:import|from|%run) +(.*)", re.MULTILINE)


def read(*paths: Path) -> Submission:
    """These files, with the student's other files that they import."""
    files = {str(path): _read(path) for path in paths}
    for path in paths:
        with contextlib.suppress(NotASubmission):
            files = imported(read_cells(files[str(path)]), path.parent) | files
    return Submission(paths[0].stem, files)


def read_versions(paths: list[Path], assignment: Assignment) -> Submission:
    """Several files for one assignment. They are refused where staff would have to ask."""
    submission = read(*paths)
    if len(read_candidates(submission, assignment)) > 1:
        # Late, so that `check` starts its worker before NumPy and pytest are loaded here.
        from grader.grading.grader import Grader, Setup

        with Grader(Setup(assignment, None, confine.available())) as grader:
            if problem := grader.grade(submission).result.problem:
                raise NotASubmission(problem)
    return submission


def imported(code: list[Cell], folder: Path) -> dict[str, bytes]:
    """The scripts in or below a folder that this code imports, and those that they import."""
    found: dict[str, bytes] = {}
    texts = [cell.text for cell in code if cell.is_code]
    while texts and len(found) < MAX_IMPORTED:
        for line in IMPORT.findall(texts.pop()):
            words = re.findall(r"\w[\w.]{0,99}", line.partition("#")[0])
            words = [word.removesuffix(".py").replace(".", "/") for word in words]
            names = words[:1] + [f"{words[0]}/{word}" for word in words[1:]]
            for name in names if "import" in words else words:
                path = folder / f"{name}.py"
                if str(path) not in found and path.is_file():
                    found[str(path)] = _read(path)
                    with contextlib.suppress(NotASubmission):
                        texts += (cell.text for cell in read_cells(found[str(path)]))
    return found


def assignment_of(path: Path, course: Course, name: str | None) -> Assignment:
    if name is not None:
        return course.assignment(name)
    try:
        place = f"{path.resolve().parent.name}/{path.stem}"
        return identify(place, cells(path), course.assignments())
    except NotASubmission as error:
        raise NotASubmission(about(path, error)) from None


def work_on(assignment: Assignment, folder: Path) -> list[Path]:
    """A student's files for an assignment. Those with the name that `start` gave come first."""

    def answers(path: Path) -> bool:
        try:
            return identify(path.stem, cells(path), assignment.siblings).name == assignment.name
        except UserError:
            return False

    name = assignment.name
    for pattern in (f"{name}.*", "*", f"../{name}/*"):
        paths = [path for path in sorted(folder.glob(pattern)) if path.suffix in (".py", ".ipynb")]
        if own := [path for path in paths if not path.name.startswith("test_") and answers(path)]:
            return own
    return []


def cells(path: Path) -> list[Cell]:
    return read_cells(_read(path))


def _read(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise NotASubmission(
            msg(
                "{path} is not a file of at most {limit} MB.",
                path=path,
                limit=MAX_FILE_BYTES >> 20,
            )
        )
    return path.read_bytes()
