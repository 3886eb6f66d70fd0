"""Keep an assignment's written questions and starter in its class's folder."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from grader.core.course import Assignment, Course
from grader.core.errors import UserError
from grader.core.language import LANGUAGES, speaking
from grader.practice.workbook import notebook
from grader.source.written import Form, read_form
from grader.staff.store import Store


def form_of(assignment: Assignment) -> Form:
    forms = []
    for language in LANGUAGES:
        with speaking(language, assignment):
            forms.append(read_form(assignment, notebook(assignment)["cells"]))
    return replace(forms[0], translations=forms[1:])


def find_form(store: Store, course: Path | None = None) -> None:
    """An earlier release kept none, so look in the named course, or else in the nearest."""
    if store.state.form is None:
        with suppress(UserError):
            store.state.form = form_of(Course.find(course).assignment(store.state.assignment))
            store.save()
