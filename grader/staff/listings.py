"""A folder's history and a student's attempts, as lines of text."""

from datetime import datetime
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from grader.output.mistakes import groups
from grader.staff import history
from grader.staff.credits import credit_of
from grader.staff.decide import students
from grader.staff.form import find_form
from grader.staff.history import About, Assign, Download, Event, Undo
from grader.staff.marks import Marks
from grader.staff.publish import shown
from grader.staff.store import open_graded

NUMBER = attrgetter("number")


def history_lines(folder: Path) -> list[str]:
    with open_graded(folder) as store:
        marks = Marks(store)
    return [
        f"{event.number:>3}  {_time(event.when)}  {event.who or 'unknown'}  {what}"
        + (f": {event.comment}" if event.comment else "")
        + ("" if stands or isinstance(event, Undo) else "  (undone)")
        for event, what, stands in steps(marks)
    ]


def steps(marks: Marks) -> list[tuple[Event, str, bool]]:
    """The first event of each number, what was done, and whether it is in force."""
    standing = {event.number for event in history.in_force(marks.events)}
    found = []
    for number, step in groupby(sorted(marks.events, key=NUMBER), NUMBER):
        first, *others = step
        what = describe(first, marks) + f", and {len(others)} more" * bool(others)
        found.append((first, what, number in standing))
    return found


def describe(event: Event, marks: Marks) -> str:
    known = marks.owners.hand_ins
    whom = ", ".join(event.students) if isinstance(event, About | Assign) else ""
    match event:
        case Download():
            return f"download {event.path}, with {len(event.hand_ins)} entries"
        case Undo():
            return f"undo {event.undoes}"
        case Assign():
            names = ", ".join(known[id].origin for id in event.hand_ins if id in known)
            return f"assign {names} to {whom}" if whom else f"dismiss {names}"
        case history.SetScore():
            score = "removed" if event.score is None else shown(event.score)
            return f"override {whom} {event.function or 'total'} {score}"
        case history.Choose():
            origin = known[event.attempt].origin if event.attempt in known else event.attempt
            return f"choose for {whom} {origin} {event.file or ''}".strip()
        case history.SetTime():
            return f"time {whom} {event.time}"
        case history.Extend():
            return f"extend {whom} {event.deadline}"
        case history.Mark():
            items = "items " + " ".join(map(str, event.items)) if event.items else "unmarked"
            return f"mark {whom} {event.question} {items if event.score is None else shown(event.score)}"
        case history.SetQuestion():
            start = "full marks" if event.from_full else "0"
            return f"rubric {event.question}: worth {shown(event.points)}, counted from {start}"
        case history.SetItem():
            change = f"{event.points:+g} {event.text}" if event.text else "removed"
            return f"rubric {event.question}: item {event.item} {change}"
        case history.SetCredit():
            score = "comment" if event.comment else "removed"
            score = score if event.score is None else shown(event.score)
            return f"credit {event.function} ({event.labels[0]}) {score}"
    return f"dismiss the doubt about {whom}"


def mistake_lines(folder: Path) -> list[str]:
    with open_graded(folder) as store:
        marks = Marks(store)
        found = groups(marks.settle())
    lines = []
    for group in found:
        about = group.sentence if group.is_explained else "Wrong, with no named cause."
        lines += [f'{len(group.members):>4}  {group.function} "{group.label}"', f"      {about}"]
        if credit := credit_of(group, marks.credits):
            lines.append(f"      Decided: {describe(credit, marks)}. {credit.comment}".rstrip())
    return lines or ["Nobody made a mistake."]


def rubric_lines(folder: Path) -> list[str]:
    with open_graded(folder) as store:
        find_form(store)
        marks = Marks(store)
    lines = []
    for rubric in marks.questions.rubrics.values():
        start = shown(rubric.points * rubric.from_full)
        lines.append(f"{rubric.id}: worth {shown(rubric.points)}, counted from {start}")
        lines += [f"{id:>4}  {item.points:+g}  {item.text}" for id, item in rubric.items.items()]
    return lines or ["There is no written question."]


def attempt_lines(folder: Path, id: str) -> list[str]:
    with open_graded(folder) as store:
        marks = Marks(store)
        student = students(marks, id)[0]
        lines = []
        for number, (key, attempt) in enumerate(student.attempts.items(), 1):
            counts = attempt is marks.counted(student)
            result = store.result(marks.digest(student) if counts else attempt.digest)
            score = shown(result.score) if result else attempt.problem or "not graded"
            time = _time(marks.in_utc(attempt.submitted)) if attempt.submitted else None
            first = next(each.number for each in marks.owners.downloads if key in each.hand_ins)
            mark = "*" if counts else " "
            parts = [attempt.origin, f"download {first}", time, score, ", ".join(attempt.files)]
            lines.append(f"{mark} {number}  {'  '.join(filter(None, parts))}")
    return lines or [f"{student.id} has handed in nothing."]


def _time(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC" if time else "time unknown"
