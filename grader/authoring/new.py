"""Scaffold a small, complete assignment for an author to rewrite."""

import re
from pathlib import Path

from grader.authoring.build import build
from grader.core.course import Assignment
from grader.core.errors import UserError

SCAFFOLD = Path(__file__).with_name("scaffold")


def folders_of(root: Path, name: str) -> tuple[Path, Path]:
    """The public and the staff folder for an assignment of this name."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,49}", name):
        raise UserError("A name is lower-case letters, digits and underscores, such as `week_3`.")
    return root / "assignments" / name, root / "solutions" / name


def new(root: Path, name: str) -> Assignment:
    folders = dict(zip(("public", "staff"), folders_of(root, name)))
    for folder in filter(Path.exists, folders.values()):
        raise UserError(f"{folder} exists already.")
    for side, folder in folders.items():
        for path in (SCAFFOLD / side).rglob("*.in"):
            target = folder / path.relative_to(SCAFFOLD / side).with_suffix("")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(path.read_bytes())
    assignment = Assignment(*(folder.resolve() for folder in folders.values()))
    build(assignment)
    return assignment
