"""The shape of a download: which of its folders holds the class."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from grader.intake.archives import ARCHIVES
from grader.intake.entries import CODE, Entry
from grader.intake.names import lms_label

HANDED_IN = (*CODE, *ARCHIVES, ".gz", ".bz2", ".xz", ".pdf", ".doc", ".docx")
CLASS_FOLDER = re.compile(r"submi(ssion|tted)|download|class|^(hw|homework|lab)\W?\d|作业", re.I)
GRADESCOPE = "submission_metadata.yml"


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
        return self.name if self.is_folder else stem(self.name)

    @property
    def may_be_work(self) -> bool:
        """False for a README or a roster that lies among the submissions."""
        link = any(entry.refusal for entry in self.own)
        return self.is_folder or link or self.name.lower().endswith(HANDED_IN)


# The student whom an item's name plainly gives, if any.
Named = Callable[[Item], str | None]


def stem(name: str) -> str:
    return re.sub(r"(?<=.)(\.tar|\.py|\.ipynb)?\.[^.]+$", "", name, flags=re.I)


def items(entries: list[Entry]) -> list[Item]:
    found: dict[str, Item] = {}
    for entry in entries:
        item = found.setdefault(entry.parts[0], Item(entry.parts[0], [], []))
        if len(entry.parts) > 1:
            item.inside.append(entry.below())
        elif entry.load or entry.refusal:
            item.own.append(entry)
    return [found[name] for name in sorted(found)]


def students_in(folder: Item, named: Named) -> list[str]:
    found = (named(child) for child in items(folder.inside) if child.may_be_work)
    return sorted(set(filter(None, found)))


def unwrap(level: list[Item], named: Named, assignment: str | None) -> tuple[list[Item], list[str]]:
    """Go down through folders that wrap the class. Return its items, and those folders' names."""
    strays: list[Item] = []
    wrappers: list[str] = []
    while True:
        names = {item.name for item in level}
        work = [item for item in level if item.may_be_work or lms_label(item.name)]
        if {"gradebook.db", "nbgrader_config.py"} & names:
            level = work = [item for item in level if item.name == "submitted"] or level
        if len(work) != 1 or GRADESCOPE in names or not _wraps(work[0], named, assignment):
            return level + strays, wrappers
        strays += [item for item in level if item is not work[0]]
        wrappers.append(work[0].name)
        level = items(work[0].inside)


def _wraps(folder: Item, named: Named, assignment: str | None) -> bool:
    """Tell a folder that holds the class from the folder of a class's only student."""
    children = items(folder.inside)
    if not folder.is_folder or not children or lms_label(folder.name):
        return False
    if any(child.name == GRADESCOPE for child in children):
        return True
    students = students_in(folder, named)
    if named(folder):
        return len(students) > 1
    if students or folder.name == assignment or CLASS_FOLDER.search(folder.name):
        return True
    stamped = any(e.parts[-1] == "timestamp.txt" and len(e.parts) < 3 for e in folder.inside)
    if stamped or any(child.name == assignment and child.is_folder for child in children):
        return False
    work = [child for child in children if child.may_be_work]
    return len({child.stem for child in work}) > 1 or any(child.is_folder for child in work)
