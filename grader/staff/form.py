"""Keep an assignment's written questions and starter in its class's folder."""

from contextlib import suppress
from pathlib import Path

from grader.core.course import Assignment, Course
from grader.core.errors import UserError
from grader.practice.start import notebook
from grader.source.written import Form, read_form
from grader.staff.store import Store


def form_of(assignment: Assignment) -> Form:
    return read_form(assignment, notebook(assignment)["cells"])


def find_form(store: Store, course: Path | None = None) -> None:
    """An earlier release kept none, so look in the named course, or else in the nearest."""
    if store.state.form is None:
        with suppress(UserError):
            store.state.form = form_of(Course.find(course).assignment(store.state.assignment))
            store.save()
