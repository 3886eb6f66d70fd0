"""A class's download, from an LMS or gathered by hand, as one attempt per student."""

import codecs
import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from zipfile import ZipFile

from grader.core.errors import NotASubmission, UserError
from grader.core.record import Attention, Submission
from grader.intake import entries, layout, names
from grader.intake.entries import Entry
from grader.intake.layout import Item
from grader.intake.names import Label


@dataclass(slots=True)
class Attempt:
    """A student's latest attempt. `late` is Canvas's mark, which comes with no time."""

    student: str
    name: str | None
    origin: str
    submitted: datetime | None = None
    late: bool = False
    contents: list[Entry] = field(default_factory=list, repr=False)
    encoding: str | None = None
    problem: str | None = None

    def read(self) -> Submission:
        """Load the scripts and notebooks, or raise NotASubmission. The download must be open."""
        if self.problem:
            raise NotASubmission(self.problem)
        return Submission(self.student, entries.read_code(self.contents, self.encoding))


class Download(ExitStack):
    """Attempts in order of student, and what else a person has to look at."""

    def __init__(self) -> None:
        super().__init__()
        self.attempts: list[Attempt] = []
        self.attention: list[Attention] = []


def read_download(
    path: Path,
    pattern: str | None = None,
    encoding: str | None = None,
    zone: tzinfo = UTC,
    *,
    assignment: str | None = None,
) -> Download:
    """List a folder, a zip or one file. Use the result in a `with` block.

    `pattern` is searched for in each name and has a group `student`, and perhaps `name`.
    `encoding` is that of a zip's names, `zone` that of the times in an LMS's names, and
    `assignment` picks the folder in nbgrader's `submitted/{student}/{assignment}/`.
    """
    regex = names.compile_pattern(pattern) if pattern else None
    download = Download()
    attention = download.attention
    with ExitStack() as opened:
        listed = _list(path, encoding, opened)
        attention += [
            Attention(entry.path, f"This entry {entry.refusal}, so it was not read.")
            for entry in listed
            if entry.refusal == entries.ESCAPE
        ]
        level = layout.items([entry for entry in listed if entry.refusal != entries.ESCAPE])
        level, wrappers = layout.unwrap(level, regex, assignment)
        groups = layout.by_student(level, regex, attention)
        tree = _Tree(level, (path.resolve().name, *wrappers)[-1], assignment)
        spellings = Counter(student.casefold() for student in groups)
        for student, group in sorted(groups.items()):
            attempt = Attempt(student, group[0][0].name, group[0][1].name, encoding=encoding)
            try:
                _check_one_person(group, regex)
                _fill(attempt, group, tree, zone, attention)
            except NotASubmission as error:
                attempt.problem = str(error)
            if spellings[student.casefold()] > 1:
                cause = (
                    "Another id differs only in letter case. Check whether they are one student."
                )
                attention.append(Attention(student, cause))
            download.attempts.append(attempt)
        if len(groups) == 1 and not tree.nbgrader and layout.may_be_a_class(*group[0]):
            cause = "This folder was read as one student's. If it holds the class, give --pattern."
            attention.append(Attention(student, cause))
        if not download.attempts and not attention:
            raise UserError(f"There are no submissions in {path}.")
        download.push(opened.pop_all())
    return download


def _list(path: Path, encoding: str | None, opened: ExitStack) -> list[Entry]:
    try:
        codecs.lookup(encoding or "utf-8")
        if path.is_dir():
            return list(entries.list_folder(path))
        if not path.is_file() or path.suffix.lower() in layout.ARCHIVES:
            raise UserError(f"{path} is not a folder, a zip, a script or a notebook.")
        if path.suffix.lower() != ".zip":
            return [Entry((entries.readable(path.name),), path.stat().st_size, path.read_bytes)]
        return list(entries.list_zip(opened.enter_context(ZipFile(path)), encoding))
    except (UnicodeError, LookupError):
        raise UserError(
            f"The names in {path} are not {encoding or 'UTF-8'} text. Name their encoding with "
            "--encoding (gbk for a zip made on Chinese Windows)."
        ) from None
    except entries.DAMAGE as error:
        raise UserError(f"{path} is damaged or unreadable ({error}).") from None


class _Tree:
    """Picks the assignment's folder where students' folders hold one for each assignment."""

    def __init__(self, level: list[Item], root: str, assignment: str | None) -> None:
        paths = [entry.parts for item in level for entry in item.inside if len(entry.parts) > 1]
        folders = {parts[0] for parts in paths}
        self.nbgrader = root == "submitted" or any(p[1:] == ("timestamp.txt",) for p in paths)
        self.wanted = folders.pop() if self.nbgrader and len(folders) == 1 else assignment

    def pick(self, folder: Item) -> list[Entry]:
        children = [child for child in layout.items(folder.inside) if child.may_be_work]
        if children and all(child.is_folder for child in children):
            for child in children:
                if child.name == self.wanted:
                    return child.own + child.inside
            if self.nbgrader:
                lacks = f"none named {self.wanted}" if self.wanted else "no assignment was named"
                held = ", ".join(child.name for child in children)
                raise NotASubmission(f"{folder.name} has the folders {held}, but {lacks}.")
        return folder.inside


def _check_one_person(group: list[tuple[Label, Item]], pattern: re.Pattern[str] | None) -> None:
    people = {label.name for label, _ in group if label.name}
    if len(people) > 1 or len({label.system for label, _ in group}) > 1:
        listing = ", ".join(item.name for _, item in group[:5])
        raise NotASubmission(f"These have the same id but may not be one student's: {listing}.")
    for _, item in group:
        held = sorted(layout.named_students(layout.items(item.inside), pattern))
        if len(held) > 1 and not layout.named_students([item], pattern):
            raise NotASubmission(
                f"{item.name} seems to hold several students ({held[0]}, {held[1]}): "
                "grade that folder by itself."
            )


def _fill(
    attempt: Attempt,
    group: list[tuple[Label, Item]],
    tree: _Tree,
    zone: tzinfo,
    attention: list[Attention],
) -> None:
    """Give the attempt the files and the time of the student's latest hand-in."""
    stamps = {label.when for label, _ in group if label.when}
    try:
        times = {when: names.lms_time(when, zone) for when in stamps}
        attempt.submitted = max(times.values(), default=None)
        group = [pair for pair in group if times.get(pair[0].when or "") == attempt.submitted]
    except (ValueError, OverflowError):
        cause = f"The time of submission cannot be read: {'; '.join(sorted(stamps))}."
        if len(stamps) > 1:
            raise NotASubmission(f"{cause} Remove all attempts but the latest.") from None
        attention.append(Attention(attempt.student, cause))
    group = _newest_uploads(group)
    attempt.origin = group[0][1].name
    attempt.name = next((label.name for label, _ in group if label.name), attempt.name)
    attempt.late = any(label.late for label, _ in group)
    for label, item in group:
        inside = item.inside if label.system else tree.pick(item)
        attempt.contents += [replace(own, parts=(label.file or item.name,)) for own in item.own]
        attempt.contents += inside
        # In an LMS's folder, a timestamp.txt would be the student's own writing.
        for entry in inside:
            if entry.parts == ("timestamp.txt",) and not label.system:
                try:
                    attempt.submitted = names.nbgrader_time(layout.first_line(entry), zone)
                except ValueError as error:
                    cause = f"The time in timestamp.txt cannot be read: {error}."
                    attention.append(Attention(attempt.student, cause))


def _newest_uploads(group: list[tuple[Label, Item]]) -> list[tuple[Label, Item]]:
    """Canvas renames a second `hw.py` to `hw-1.py`. With no `hw.py`, a `-1` may mean a part."""
    files = {label.file for label, _ in group}
    newest: dict[str | None, int] = {}
    keys = []
    for label, _ in group:
        first = re.sub(r"-\d+(?=\.\w+$)", "", label.file or "")
        keys.append(first if first in files else label.file)
        newest[keys[-1]] = max(newest.get(keys[-1], 0), label.upload)
    return [pair for key, pair in zip(keys, group) if pair[0].upload == newest[key]]
