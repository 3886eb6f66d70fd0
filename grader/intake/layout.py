"""Which entries of a download belong to which student."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from grader.core.errors import NotASubmission
from grader.core.record import Attention
from grader.intake.entries import CODE, Entry
from grader.intake.names import Label, recognise

ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz")
HANDED_IN = (*CODE, ".zip", *ARCHIVES, ".pdf", ".doc", ".docx")
LOOKS_LIKE_ID = re.compile(r"[A-Za-z]{0,2}\d{3,}")
CLASS_FOLDER = re.compile(r"submi(ssion|tted)|download|class|^(hw|homework|lab)\W?\d|作业", re.I)


@dataclass(frozen=True, slots=True)
class Item:
    """A file or a folder at one level. A folder's `inside` has paths that start below it."""

    name: str
    own: list[Entry]
    inside: list[Entry]

    @property
    def is_folder(self) -> bool:
        return not any(entry.load for entry in self.own)

    @property
    def stem(self) -> str:
        suffix = r"(?<=.)(\.tar|\.py|\.ipynb)?\.[^.]+$"
        return self.name if self.is_folder else re.sub(suffix, "", self.name, flags=re.I)

    @property
    def may_be_work(self) -> bool:
        """False for a README or a roster that lies among the submissions."""
        link = any(entry.refusal for entry in self.own)
        return self.is_folder or link or self.name.lower().endswith(HANDED_IN)


def items(entries: list[Entry]) -> list[Item]:
    found: dict[str, Item] = {}
    for entry in entries:
        item = found.setdefault(entry.parts[0], Item(entry.parts[0], [], []))
        if len(entry.parts) > 1:
            item.inside.append(entry.below())
        elif entry.load or entry.refusal:
            item.own.append(entry)
    return [found[name] for name in sorted(found)]


def stated(item: Item, pattern: re.Pattern[str] | None) -> Label | None:
    """Whose the item is, where `pattern` or a known form of name says so."""
    label = recognise(item.name)
    match = pattern.search(item.name) if pattern else None
    if match and (student := match["student" if "student" in match.re.groupindex else 1]):
        name = match.groupdict().get("name") or (label.name if label else None)
        return replace(label or Label(student), student=student, name=name)
    return label


def named_students(level: list[Item], pattern: re.Pattern[str] | None) -> set[str]:
    """The ids that the names on this level plainly give."""
    labels = [(item, stated(item, pattern)) for item in level if item.may_be_work]
    return {
        label.student if label else item.stem
        for item, label in labels
        if label or LOOKS_LIKE_ID.fullmatch(item.stem)
    }


def unwrap(
    level: list[Item], pattern: re.Pattern[str] | None, assignment: str | None
) -> tuple[list[Item], list[str]]:
    """Go down through folders that wrap the class. Return its items, and those folders' names."""
    strays: list[Item] = []
    wrappers: list[str] = []
    while True:
        work = [item for item in level if item.may_be_work or recognise(item.name)]
        if {"gradebook.db", "nbgrader_config.py"} & {item.name for item in level}:
            level = work = [item for item in level if item.name == "submitted"] or level
        if len(work) != 1 or not _wraps(work[0], pattern, assignment):
            return level + strays, wrappers
        strays += [item for item in level if item is not work[0]]
        wrappers.append(work[0].name)
        level = items(work[0].inside)


def _wraps(folder: Item, pattern: re.Pattern[str] | None, assignment: str | None) -> bool:
    """Tell a folder that holds the class from the folder of a class's only student."""
    label, children = recognise(folder.name), items(folder.inside)
    if not folder.is_folder or not children or (label and label.system):
        return False
    students = named_students(children, pattern)
    if named_students([folder], pattern):
        return len(students) > 1
    if students or folder.name == assignment or CLASS_FOLDER.search(folder.name):
        return True
    stamped = any(e.parts[-1] == "timestamp.txt" and len(e.parts) < 3 for e in folder.inside)
    if stamped or any(child.name == assignment and child.is_folder for child in children):
        return False
    work = [child for child in children if child.may_be_work]
    return len({child.stem for child in work}) > 1 or any(child.is_folder for child in work)


def may_be_a_class(label: Label, folder: Item) -> bool:
    """`cs229/` with two scripts in it looks just like `s001/` with two."""
    work = [child for child in items(folder.inside) if child.may_be_work]
    return not (label.system or label.name) and len({child.stem for child in work}) > 1


def by_student(
    level: list[Item], pattern: re.Pattern[str] | None, attention: list[Attention]
) -> dict[str, list[tuple[Label, Item]]]:
    labelled = []
    stems = {item.stem for item in level if item.may_be_work}
    for item in level:
        if label := stated(item, pattern):
            labelled.append((label, item))
        elif item.name == "index.html":  # Brightspace's table of contents.
            continue
        elif pattern:
            attention.append(Attention(item.name, "The name does not match --pattern."))
        elif item.stem in stems or LOOKS_LIKE_ID.fullmatch(item.stem):
            labelled.append((Label(item.stem), item))
        else:
            attention.append(Attention(item.name, "This is no script or notebook of a student's."))
    groups: dict[str, list[tuple[Label, Item]]] = {}
    for label, item in _blackboard_usernames(labelled):
        groups.setdefault(label.student, []).append((label, item))
    return groups


def _blackboard_usernames(labelled: list[tuple[Label, Item]]) -> list[tuple[Label, Item]]:
    """Split `{title}_{username}`. Either may hold `_`, so ask the receipt, else the whole class."""
    heads = {
        label.student: label
        for label, item in labelled
        if label.system == "Blackboard" and item.name.startswith(f"{label.student}_attempt_")
    }
    title = os.path.commonprefix(list(heads)).rpartition("_")[0]
    people = {head: (head.removeprefix(f"{title}_"), heads[head].name) for head in heads}
    for label, item in labelled:
        if label.student in heads and not label.file and not item.is_folder:
            match = re.search(r"[:：] *(.+) \((\S+)\)", first_line(item.own[0]))
            if match and label.student.endswith(f"_{match[2]}"):
                people[label.student] = (match[2], match[1])
    return [
        (replace(label, student=person[0], name=person[1]), item)
        if (person := people.get(label.student))
        else (label, item)
        for label, item in labelled
    ]


def first_line(entry: Entry) -> str:
    """Of a receipt or a timestamp. Empty if the file cannot be one."""
    with suppress(NotASubmission):
        if entry.size < 2**20:
            return entry.read()[:500].decode("utf-8-sig", "replace").partition("\n")[0].strip()
    return ""
