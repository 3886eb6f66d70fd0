"""Scores into an nbgrader course, so that its formgrader and `nbgrader export` show them.

The formgrader gets the released notebook with the student's work filled in, never the student's
own file, so it opens whatever was handed in. Nothing is executed.
"""

import contextlib
import copy
import html
import json
import secrets
import shutil
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.core.errors import UserError
from grader.core.record import Listing, Result, Results

QUESTION = "question"
SECRET = "submission_secret.txt"
MAX_CHARACTERS = 100_000

Work = Callable[[Result], tuple[Listing, dict[str, bytes]]]
Write = Callable[[Path, bytes], None]


@dataclass
class Filled:
    """The ids whose submissions in the gradebook are ours, and what staff should be told."""

    students: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def fill_gradebook(
    results: Results,
    course: Path,
    work: Work,
    write: Write,
    earlier: Collection[str] = (),
    unscored: bool = False,
) -> Filled:
    """Manual scores, extra credit and manual comments are the teacher's, and stay.

    `earlier` has the ids that the last export wrote. With `unscored`, a submission that has no
    score is entered for manual grading.
    """
    try:
        from nbgrader.api import Gradebook, MissingEntry
        from nbgrader.coursedir import CourseDirectory
        from sqlalchemy.exc import DBAPIError
        from traitlets.config import Application
    except ImportError:
        raise UserError('This export needs nbgrader: pip install ".[nbgrader]"') from None

    name, course = results.assignment, course.resolve()
    unreleased = f"{course} has no {name} yet. Run `nbgrader generate_assignment {name}` there."
    # The course's configuration may hold relative paths.
    with contextlib.chdir(course):
        application = Application()
        application.load_config_file("nbgrader_config.py", str(course))
        folders = CourseDirectory(config=application.config, root=str(course))

        def folder(step: str, student: str) -> Path:
            return Path(folders.format_path(step, student, name))

        released = folder(folders.release_directory, ".") / f"{name}.ipynb"
        database = folders.db_url.partition("sqlite:///")[2]
        if not (released.exists() and Path(database).exists()):
            raise UserError(unreleased)
        template = json.loads(released.read_bytes())
        try:
            with Gradebook(folders.db_url, folders.course_id) as book:
                points = function_points(results, book.find_notebook(name, name))
                handed_in = by_nbgrader_id(
                    results, lambda student: folder(folders.submitted_directory, student).is_dir()
                )
                notes = hold_back(book, name, handed_in, unscored)
                for student, result in handed_in.items():
                    place = folder(folders.autograded_directory, student)
                    write(place / released.name, filled(template, result, *work(result)))
                    write_receipt(
                        result, folder(folders.submitted_directory, student), place, write
                    )
                record(book, results, handed_in, points)
                ours = list(handed_in)
                for submission in book.assignment_submissions(name):
                    if (student := submission.student_id) in handed_in:
                        continue
                    if student in earlier and not has_manual_marks(submission):
                        book.remove_submission(name, student)
                        shutil.rmtree(folder(folders.autograded_directory, student), True)
                        notes.append(f"{student} is no longer in this folder, and was removed.")
                    else:
                        ours += [student] if student in earlier else []
                        notes.append(f"{student} is not in this folder, but keeps a score there.")
                return Filled(ours, notes)
        except MissingEntry:
            raise UserError(unreleased) from None
        except DBAPIError as error:
            raise UserError(f"The gradebook of {course}: {error.orig}.") from None


def by_nbgrader_id(results: Results, has_folder: Callable[[str], bool]) -> dict[str, Result]:
    """Everyone with work or a score, under the id that has a folder in `submitted/`, if one has."""
    handed_in: dict[str, Result] = {}
    students = {result.student for result in results.submissions}
    for result in results.submissions:
        if result.status != "no submission" or result.score is not None:
            aliases = [each for each in result.aliases if each not in students]
            ids = list(filter(is_folder_name, (result.student, *aliases)))
            ids = list(filter(has_folder, ids)) or ids
            if not ids or ids[0] in handed_in:
                raise UserError(f"{result.student} has no id of their own for nbgrader.")
            handed_in[ids[0]] = result
    return handed_in


def hold_back(book: Any, name: str, handed_in: dict[str, Result], unscored: bool) -> list[str]:
    """`nbgrader export` writes 0 for any student it knows who has no score, so keep those out."""
    held = [student for student, result in handed_in.items() if result.score is None]
    if not held or unscored:
        return [
            f"{each} is left for manual grading; until then nbgrader counts 0." for each in held
        ]
    known = {student.id for student in book.students}
    marked = {
        submission.student_id
        for submission in book.assignment_submissions(name)
        if submission.student_id in held
        and any(g.manual_score is not None for n in submission.notebooks for g in n.grades)
    }
    if zeros := [each for each in held if each in known and each not in marked]:
        raise UserError(
            f"These have no score yet, and `nbgrader export` would give them 0: {', '.join(zeros)}. "
            "Settle them first (see report.html), or pass --unscored to mark them in the formgrader."
        )
    left_out = [each for each in held if each not in marked]
    for student in left_out:
        del handed_in[student]
    return [f"{each} has no score yet, and is left out." for each in left_out]


def has_manual_marks(submission: Any) -> bool:
    return any(
        any(grade.manual_score is not None or grade.extra_credit for grade in notebook.grades)
        or any(comment.manual_comment for comment in notebook.comments)
        for notebook in submission.notebooks
    )


def write_receipt(result: Result, submitted: Path, place: Path, write: Write) -> None:
    """`nbgrader release_feedback` opens both files, and files the page under the secret."""
    stamp = f"{result.submitted:%Y-%m-%d %H:%M:%S.%f} UTC" if result.submitted else ""
    write(place / "timestamp.txt", stamp.encode())
    secret = submitted / SECRET
    if secret.is_file() and not secret.is_symlink():
        write(place / SECRET, secret.read_bytes())
    elif not (place / SECRET).exists():
        write(place / SECRET, secrets.token_hex(32).encode())


def is_folder_name(student: str) -> bool:
    return Path(student).name == student != ".."


def function_points(results: Results, notebook: Any) -> dict[str, float]:
    """What each function is worth, on which the notebook has to agree with the checks."""
    cells = {cell.name: cell.max_score for cell in notebook.grade_cells}
    points: dict[str, float] = {}
    for check in results.checks:
        points[check.function] = points.get(check.function, 0) + check.points
    for function, worth in points.items():
        if abs(cells.get(f"test_{function}", -1) - worth) > 1e-6:
            raise UserError(
                f"The course's notebook has no cell test_{function} worth {worth:g} points. "
                "Make it with `grader release`, from the checks that graded this folder."
            )
    return points


def record(
    book: Any, results: Results, handed_in: dict[str, Result], points: dict[str, float]
) -> None:
    """Write the class in one transaction. The Gradebook's own methods commit for each student."""
    from nbgrader import api

    students = Rows(book, api.Student, "id")
    submissions = Rows(book, api.SubmittedAssignment, "assignment_id", "student_id")
    notebooks = Rows(book, api.SubmittedNotebook, "notebook_id", "assignment_id")
    grades = Rows(book, api.Grade, "cell_id", "notebook_id")
    comments = Rows(book, api.Comment, "cell_id", "notebook_id")
    by_hand = {i for (i,) in book.db.query(api.Grade.id).filter(api.Grade.manual_score >= 0)}
    assignment = book.find_assignment(results.assignment)
    for student, result in handed_in.items():
        students.at(student)
        submission = submissions.at(assignment.id, student)
        submission["timestamp"] = result.submitted and result.submitted.replace(tzinfo=None)
        for source in assignment.notebooks:
            own = notebooks.at(source.id, submission["id"])
            graded = {c.name: grades.at(c.id, own["id"]) for c in source.grade_cells}
            said = {c.name: comments.at(c.id, own["id"]) for c in source.solution_cells}
            for task in source.task_cells:
                grades.at(task.id, own["id"])
                comments.at(task.id, own["id"])
            if source.name != results.assignment:
                continue
            own["late_submission_penalty"] = result.penalty or None
            for function, worth in points.items():
                grade = graded[f"test_{function}"]
                grade["auto_score"] = score = share(result, function, worth)
                grade["needs_manual_grade"] = score is None and grade["id"] not in by_hand
                public = ["Only the public checks ran."] if results.seed is None else []
                comment = " ".join(remarks(result, function) + public)
                said.get(function, {})["auto_comment"] = comment or None
    for rows in (students, submissions, notebooks, grades, comments):
        book.db.bulk_insert_mappings(rows.model, rows.new)
        book.db.bulk_update_mappings(rows.model, rows.old)
    book.db.commit()


class Rows:
    """Changes to one of nbgrader's tables, whose rows are known by the columns in `key`."""

    def __init__(self, book: Any, model: Any, *key: str) -> None:
        self.model, self.key = model, key
        found = book.db.query(model.id, *(getattr(model, column) for column in key))
        self.ids = {tuple(row[1:]): row[0] for row in found}
        self.new: list[dict[str, Any]] = []
        self.old: list[dict[str, Any]] = []

    def at(self, *values: str) -> dict[str, Any]:
        """The row, for columns to be set in. The others stay as they are."""
        row = {"id": self.ids.get(values) or uuid.uuid4().hex} | dict(zip(self.key, values))
        (self.old if values in self.ids else self.new).append(row)
        return row


def share(result: Result, function: str, worth: float) -> float | None:
    """A score set for the whole submission is spread over the test cells by their points."""
    if result.score is None:
        return None
    if any(override.function is None for override in result.overrides):
        return result.score * worth / result.max_score
    return result.functions[function].score if function in result.functions else None


def remarks(result: Result, function: str) -> list[str]:
    said = [result.problem]
    if own := result.functions.get(function):
        if own.diagnosis:
            said.append(own.diagnosis)
        elif own.status == "follows":
            said.append(f"It goes wrong only through {', '.join(own.follows)}.")
        elif own.status == "wrong":
            said += [f"Failed: {failure.sentence}" for failure in own.failures]
        elif own.status != "correct":
            said.append(f"{own.status.capitalize()}.")
    for override in result.overrides:
        if override.function in (None, function):
            subject = override.function or "the total"
            said.append(f"Staff set {subject} to {override.score:g}: {override.comment}")
    return [text for text in said if text]


def filled(template: Any, result: Result, listing: Listing, files: dict[str, bytes]) -> bytes:
    notebook = copy.deepcopy(template)
    given = {text_of(cell) for cell in template["cells"]}
    for cell in notebook["cells"]:
        if grade_id(cell) == QUESTION:
            answer = "\n\n".join(written(name, data, given) for name, data in files.items())
            # The formgrader would run any script in Markdown, so the answer is shown as typed.
            text = html.escape(answer.strip()[:MAX_CHARACTERS] or "No answer was found.")
            text = text.replace("\n", "&#10;").replace("\r", "")
            cell["source"] = f'<pre style="white-space: pre-wrap; word-break: normal">{text}</pre>'
        elif (function := result.functions.get(grade_id(cell))) and function.span:
            cell["source"] = "\n".join(listing.lines[function.span[0] - 1 : function.span[1]])
    return json.dumps(notebook, indent=1).encode()


def written(name: str, data: bytes, given: set[str]) -> str:
    """The answer cell, else all the prose that the student added, else the file as it stands."""
    text = data.decode("utf-8-sig", "replace")
    with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
        cells = json.loads(text)["cells"]
        own = [cell for cell in cells if text_of(cell).strip() and text_of(cell) not in given]
        answers = [cell for cell in own if grade_id(cell) == QUESTION]
        prose = [cell for cell in own if cell["cell_type"] != "code"]
        return "\n\n".join(map(text_of, answers or prose))
    return f"The whole of {name}:\n\n{text}"


def grade_id(cell: Any) -> Any:
    return cell.get("metadata", {}).get("nbgrader", {}).get("grade_id")


def text_of(cell: Any) -> str:
    return "".join(cell["source"])
