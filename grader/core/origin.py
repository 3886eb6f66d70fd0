"""Where an imported assignment came from. The instructor's own files stay the ones to edit."""

import os
from pathlib import Path

import msgspec

from grader.core.course import Assignment, digest, read_toml

ORIGIN = "imported.toml"


class Origin(msgspec.Struct, omit_defaults=True):
    # Each file that was read, from the staff folder. The first `count` were named in the command.
    sources: list[str]
    count: int
    digest: str
    # What was written, from the course's root, so that the next import can clear it away.
    generated: list[str] = []
    # Tests that cannot be graded here, and were left to be marked by hand.
    by_hand: list[str] = []
    # All that a module's starter keeps whole, unless the module marks its solutions itself.
    given: list[str] | None = None

    def paths(self, staff: Path) -> list[Path]:
        return [Path(os.path.normpath(staff / source)) for source in self.sources]


def read_origin(assignment: Assignment) -> Origin | None:
    path = assignment.staff / ORIGIN if assignment.staff else None
    return read_toml(path, Origin) if path and path.exists() else None


def edited_source(assignment: Assignment) -> Path | None:
    """The instructor's file, if it or its data changed after the import and is on this machine."""
    if origin := read_origin(assignment):
        paths = origin.paths(assignment.private(""))
        if paths[0].exists() and digest(filter(Path.exists, paths)) != origin.digest:
            return paths[0]
    return None
