"""Points that hang on a version of Python or NumPy: students are told, and staff get a flag."""

import ast
import contextlib
import re
import subprocess
import sys
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from grader.core import versions
from grader.core.course import Assignment
from grader.core.messages import msg
from grader.core.record import FunctionResult, Graded, Listing, Submission
from grader.grading.grader import Grader
from grader.source import changes

HERE = {"python": "{}.{}".format(*sys.version_info), "numpy": np.__version__}
# With no release to go by, a student is warned of what the oldest Python or newest NumPy lacks.
STRICTEST = {"python": "3.11", "numpy": "999.0"}
MAX_PLACES = 5
UNCHECKABLE = (OSError, RecursionError, subprocess.SubprocessError)


def grade_or_flag(grader: Grader, submission: Submission, only: Sequence[str] = ()) -> Graded:
    """A loss that traces to versions is for a person to judge."""
    graded = grader.grade(submission, only)
    try:
        cause = _cause_of_loss(grader, graded)
    except UNCHECKABLE as error:
        cause = msg(
            "Its errors could not be compared with other versions ({kind}).",
            kind=type(error).__name__,
        )
    if cause is None:
        return graded
    result = graded.result
    problem = msg(
        "{cause} It may be right on the student's machine. With Python {python} and NumPy {numpy} it scores {score:g} of {max_score:g}.",
        cause=cause,
        python=HERE["python"],
        numpy=HERE["numpy"],
        score=result.score,
        max_score=result.max_score,
    )
    flagged = replace(result, status="needs attention", score=None, functions={}, problem=problem)
    return Graded(flagged.settled(), graded.listing)


def notes_for_student(grader: Grader, graded: Graded) -> list[str]:
    """What costs points here because of versions, and what would with the staff's."""
    notes = [versions.mismatch(grader.setup.assignment)]
    with contextlib.suppress(*UNCHECKABLE):
        notes.append(_cause_of_loss(grader, graded))
        notes += _refused_by_staff(grader.setup.assignment, graded.listing)[:MAX_PLACES]
    return [note for note in notes if note]


def _refused_by_staff(assignment: Assignment, listing: Listing) -> list[str]:
    released = versions.released(assignment)
    staff = STRICTEST | released
    who = msg("staff grade") if released else msg("staff may grade")
    notes = [
        msg(
            "{place} uses {change}. {who} with a release that lacks it.",
            place=_place(listing, line),
            change=str(change),
            who=who.capitalize(),
        )
        for line, change in changes.changed_names(changes.parse(listing.lines))
        if change.is_missing_in(staff) and not change.is_missing_in(HERE)
    ]
    if changes.release(staff["python"]) < changes.release(HERE["python"]) and (
        lines := changes.invalid_lines(listing.lines, staff["python"])
    ):
        notes += [
            msg(
                "{place} has syntax that is too new for Python {python}, which {who} with.",
                place=_place(listing, line),
                python=staff["python"],
                who=who,
            )
            for line in sorted(lines - changes.invalid_lines(listing.lines))
        ]
    return list(dict.fromkeys(notes))


def _cause_of_loss(grader: Grader, graded: Graded) -> str | None:
    functions, listing = graded.result.functions, graded.listing
    lost = {name: each for name, each in functions.items() if each.score < each.max_score}
    if line := _newer_syntax(lost, listing):
        return msg(
            "{place} has syntax that needs a Python after {python}.",
            place=_place(listing, line),
            python=HERE["python"],
        )
    raised = {name: each.line for name, each in lost.items() if each.line and each.failures}
    if not raised:
        return None
    tree = changes.parse(listing.lines)
    involved = _with_what_they_read(set(raised.values()), tree)
    for line, change in changes.changed_names(tree):
        if line in involved and change.is_missing_in(HERE):
            return msg("{place} uses {change}.", place=_place(listing, line), change=str(change))
    if changes.release(HERE["numpy"]) >= [2, 4]:
        (edit := changes.TakeSingleNumbers()).visit(tree)
        for name in (name for name, line in raised.items() if line in edit.lines):
            edited = Submission("", {"edited.py": ast.unparse(tree).encode(errors="replace")})
            if (grader.grade(edited, [name]).result.score or 0) > lost[name].score:
                return msg(
                    "{place} uses an array of one number as a number, which NumPy refuses since 2.4. Take the number out with `.item()`.",
                    place=_place(listing, raised[name]),
                )
    return None


def _newer_syntax(lost: dict[str, FunctionResult], listing: Listing) -> int | None:
    """A line that only this Python refuses, in code that is otherwise valid and that they need."""
    lines, text = listing.lines, "\n".join(listing.lines)
    # An earlier version of a function stands in for one that cannot be read.
    names = {name for name in lost if text.count(f"def {name}") > 1}
    for name, each in lost.items():
        if "syntax error" in each.causes:
            names |= {name, *re.findall(r"\w+", lines[each.line - 1] if each.line else "")}
    needed = (
        [(start, end) for name, start, end in changes.unreadable(lines) if name in names]
        if names
        else []
    )
    for start, end in needed[:MAX_PLACES]:
        if not changes.invalid_lines(lines[start:end]) and (
            found := changes.invalid_lines(lines[start:end], HERE["python"])
        ):
            return start + min(found)
    return None


def _with_what_they_read(lines: set[int], tree: ast.Module) -> set[int]:
    """These lines, and the top-level assignments of the names on them."""
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    read, found = {node.id for node in names if node.lineno in lines}, set(lines)
    for statement in reversed(tree.body):
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            inside = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            if any(node.id in read and isinstance(node.ctx, ast.Store) for node in inside):
                read |= {node.id for node in inside}
                found.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
    return found


def _place(listing: Listing, line: int) -> str:
    return listing.place(line).capitalize()
