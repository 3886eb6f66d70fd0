"""What a folder or a zip holds, read within limits. Nothing is extracted, no link followed."""

import io
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from grader.core.errors import NotASubmission

# Limits on one attempt. Only scripts, notebooks and inner zips are read, so only they count.
MEGABYTES = 128
SCRIPT_MEGABYTES = 8
FILES = 500
ZIP_MEMBERS = 50_000
ZIP_DEPTH = 3

CODE = (".py", ".ipynb")
CLUTTER = re.compile(
    r"\.[^.].*|~\$.*|__MACOSX|__pycache__|venv|site-packages|Thumbs\.db|desktop\.ini", re.I
)
DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, RuntimeError)
LINK = "is a link, and links are not followed"
ESCAPE = "has a path that leads out of its archive"


@dataclass(frozen=True, slots=True)
class Entry:
    """A file, or a folder if it has no `load`. `refusal` says why it must not be read."""

    parts: tuple[str, ...]
    size: int = 0
    load: Callable[[], bytes] | None = None
    refusal: str | None = None

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    def has_suffix(self, *suffixes: str) -> bool:
        return self.load is not None and self.parts[-1].lower().endswith(suffixes)

    def below(self) -> "Entry":
        return replace(self, parts=self.parts[1:])

    def read(self) -> bytes:
        if self.refusal or self.load is None:
            raise NotASubmission(f"{self.path} {self.refusal or 'is a folder'}.")
        try:
            return self.load()
        except DAMAGE as error:
            raise NotASubmission(f"{self.path} is damaged or unreadable ({error}).") from None


def readable(name: str) -> str:
    """A name from the file system, with any bytes that are not text spelled out."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def list_folder(root: Path) -> Iterator[Entry]:
    pending: list[tuple[Path, tuple[str, ...]]] = [(path, ()) for path in root.iterdir()]
    while pending:
        path, above = pending.pop()
        parts = (*above, readable(path.name))
        if CLUTTER.fullmatch(path.name):
            continue
        try:
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                pending += [(child, parts) for child in path.iterdir()]
                yield Entry(parts)
            else:
                yield Entry(parts, status.st_size, path.read_bytes, _irregular(status.st_mode))
        except OSError as error:
            yield Entry(parts, refusal=f"cannot be read ({error.strerror})")


def list_zip(archive: ZipFile, encoding: str | None, errors: str = "strict") -> Iterator[Entry]:
    for member in archive.infolist():
        name = member.orig_filename
        if not (member.flag_bits & 0x800 or name.isascii()):  # The flag marks a name as UTF-8.
            name = name.encode("cp437").decode(encoding or "utf-8", errors)
        parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
        clutter = next((at for at, part in enumerate(parts) if CLUTTER.fullmatch(part)), None)
        if ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
            yield Entry((name,), refusal=ESCAPE)
        elif clutter is not None or not parts or name.endswith(("/", "\\")):
            if parts[:clutter]:
                yield Entry(parts[:clutter])
        else:
            refusal = _irregular(member.external_attr >> 16)
            yield Entry(parts, member.file_size, partial(_inflate, archive, member), refusal)


def _irregular(mode: int) -> str | None:
    if stat.S_IFMT(mode) in (0, stat.S_IFREG):
        return None
    return LINK if stat.S_ISLNK(mode) else "is a pipe or a device, not a file"


def _inflate(archive: ZipFile, member: ZipInfo) -> bytes:
    if member.flag_bits & 1:
        raise NotASubmission(f"{member.filename} is encrypted: ask for a zip with no password.")
    # Only for these methods does zipfile stop at the size asked for, whatever the header claims.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise NotASubmission(f"{member.filename} is not packed with Deflate: zip it again.")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def read_code(entries: list[Entry], encoding: str | None) -> dict[str, bytes]:
    """Every script and notebook, by file name, or by path where two share a name."""
    found: dict[tuple[str, ...], bytes] = {}
    others = []
    size = files = members = 0
    pending = [(entry, 0) for entry in entries]
    while pending:
        entry, depth = pending.pop()
        if not (entry.refusal or entry.has_suffix(*CODE, ".zip")):
            others += [entry.parts[-1]] if entry.load else []
            continue
        size, files = size + entry.size, files + 1
        if entry.has_suffix(".py"):
            _limit(entry, entry.size / 2**20, SCRIPT_MEGABYTES, "MB for a script")
        _limit(entry, size / 2**20, MEGABYTES, "MB for a submission")
        _limit(entry, files, FILES, "scripts, notebooks and zips in a submission")
        data = entry.read()
        if entry.has_suffix(".zip"):
            members += data.count(b"PK\1\2")  # Counted before zipfile makes an object of each.
            _limit(entry, members, ZIP_MEMBERS, "zipped files in a submission")
            _limit(entry, depth + 1, ZIP_DEPTH, "zips inside one another")
            pending += [(inner, depth + 1) for inner in _unzip(entry, data, encoding)]
        elif found.setdefault(entry.parts, data) != data:
            raise NotASubmission(f"Two different files are named {entry.path}.")
    if not found:
        held = f"only {', '.join(sorted(others)[:5])}" if others else "nor any other file"
        raise NotASubmission(f"There is no .py or .ipynb file, {held}.")
    names = [parts[-1] for parts in found]
    return {
        parts[-1] if names.count(parts[-1]) == 1 else "/".join(parts): found[parts]
        for parts in sorted(found)
    }


def _limit(entry: Entry, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise NotASubmission(f"{entry.path} passes the limit of {limit:,} {unit}.")


def _unzip(entry: Entry, data: bytes, encoding: str | None) -> list[Entry]:
    # Each student's computer has its own encoding, and these names identify nobody.
    try:
        inside = list_zip(ZipFile(io.BytesIO(data)), encoding, "replace")
        return [replace(inner, parts=entry.parts + inner.parts) for inner in inside]
    except DAMAGE as error:
        raise NotASubmission(f"{entry.path} is a damaged zip ({error}).") from None
