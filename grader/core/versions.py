"""The versions that an assignment was released with, which students install and staff keep to."""

from pathlib import Path

import msgspec

from grader.core.course import Assignment
from grader.core.errors import UserError
from grader.core.libraries import installed
from grader.core.messages import msg

VERSIONS = "versions.json"


def released(assignment: Assignment) -> dict[str, str]:
    """Empty before the first release. Staff keep it with the solution, an edition with the checks."""
    if (path := _path(assignment)) is None:
        return {}
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, str])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"{path}: {error}") from None


def to_release(assignment: Assignment) -> bytes:
    """The file that records them. A second release keeps the first one's."""
    versions = installed(assignment.libraries) | released(assignment)
    return msgspec.json.format(msgspec.json.encode(versions)) + b"\n"


def mismatch(assignment: Assignment) -> str | None:
    """Says which libraries here are not the released ones. pip cannot change Python itself."""
    if not (wanted := released(assignment)):
        return None
    here = installed(assignment.libraries)
    names = [
        name for name in here if name != "python" and wanted.get(name, here[name]) != here[name]
    ]
    if not names:
        return None
    theirs, ours = (", ".join(f"{name} {each[name]}" for name in names) for each in (wanted, here))
    pins = " ".join(f"{name}=={wanted[name]}" for name in names)
    return msg(
        "{name} was released with {theirs}, and this machine has {ours}, so scores may differ. Run `python -m pip install {pins}`, with Python {python} if that fails.",
        name=assignment.name,
        theirs=theirs,
        ours=ours,
        pins=pins,
        python=wanted.get("python", 3),
    )


def hold_to_release(assignment: Assignment) -> None:
    if text := mismatch(assignment):
        raise UserError(
            f"{text} To move the class to other versions, delete {_path(assignment)} and release again."
        )


def _path(assignment: Assignment) -> Path | None:
    paths = (folder / VERSIONS for folder in (assignment.staff, assignment.public) if folder)
    return next(filter(Path.exists, paths), None)
