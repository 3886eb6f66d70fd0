"""A folder's history and a student's attempts, as lines of text."""

from datetime import datetime
from pathlib import Path

from grader.staff import history
from grader.staff.decide import students
from grader.staff.history import About, Assign, Download, Event, Undo
from grader.staff.marks import Marks
from grader.staff.publish import shown
from grader.staff.store import open_graded


def history_lines(folder: Path) -> list[str]:
    with open_graded(folder) as store:
        marks = Marks(store)
    standing = {event.number for event in history.in_force(marks.events)}
    return [
        f"{event.number:>3}  {_time(event.when)}  {event.who or 'unknown'}  {_what(event, marks)}"
        + (f": {event.comment}" if event.comment else "")
        + ("" if event.number in standing or isinstance(event, Undo) else "  (undone)")
        for event in sorted(marks.events, key=lambda event: event.number)
    ]


def _what(event: Event, marks: Marks) -> str:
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
    return f"dismiss the doubt about {whom}"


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
