"""From a download into the store. Each adds to the class, since it may hold late work only."""

from collections.abc import Iterable
from pathlib import Path

from grader.core.errors import UserError
from grader.intake.download import Files, HandIn
from grader.intake.entries import readable
from grader.staff import history
from grader.staff.history import Download
from grader.staff.marks import Marks


def collect(
    before: Marks,
    path: Path,
    found: Iterable[tuple[HandIn, Files]],
    student: str | None = None,
    drop_missing: bool = False,
) -> tuple[Marks, list[str]]:
    """Store the hand-ins, or one student's. Returns the class as it then is, and what to say."""
    store, ids = before.store, []
    for hand_in, files in found:
        hand_in.digest = store.put_files(files) if files else None
        ids.append(store.put_hand_in(hand_in))
    download = Download(readable(str(path)), list(dict.fromkeys(ids)), bool(student), drop_missing)
    store.put_download(history.signed(download, before.events, None))
    if student:
        meant = Marks(store, before.decisions, before.rules).find(student)
        if meant is None or not meant.attempts:
            raise UserError(f"There is no submission of {student} in {path}.")
        download.hand_ins = [id for id in download.hand_ins if id in meant.attempts]
        store.put_download(download)
    last = before.owners.downloads[-1:]
    if not download.hand_ins or [_content(each) for each in last] == [_content(download)]:
        store.drop_download(download.number)
    marks = Marks(store, before.decisions, before.rules)
    return marks, [] if student else _notes(before, marks, set(ids), drop_missing)


def _content(download: Download) -> object:
    return download.path, download.hand_ins, download.forced, download.alone


def _notes(before: Marks, marks: Marks, given: set[str], drop_missing: bool) -> list[str]:
    missing, kept, replaced = [], [], []
    for id, old in before.students.items():
        new = marks.students.get(id)
        if not old.latest or (new is None and not drop_missing):
            continue
        was, now = ({each.id for each in s.latest} if s else set() for s in (old, new))
        if new is None or given.isdisjoint(new.attempts):
            missing.append(id)
        elif now != was:
            replaced.append(id)
        elif given.isdisjoint(now):
            kept.append(id)
    fate = "dropped" if drop_missing else "kept (--drop-missing drops them)"
    notes = {
        f"Not in this download, and {fate}": missing,
        "An attempt from another download still counts for": kept,
        "This download's attempt now counts (`grader undo` takes it back) for": replaced,
        "Given a teammate's work by the roster's groups (--no-teams stops that)": marks.owners.shared,
    }
    return [f"{text}: {some(students)}." for text, students in notes.items() if students]


def some(students: Iterable[str]) -> str:
    names = sorted(students)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
