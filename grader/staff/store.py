"""What a class's folder remembers between runs: every submission and every finished result.

All else in the folder, the overrides apart, is written afresh from this.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import filelock
import msgspec
from msgspec import Struct
from msgspec.json import decode, encode

from grader.core.errors import UserError
from grader.core.record import Attention, Check, Graded, Listing, Result

FORMAT = 1
STORE = "store.sqlite3"
SCHEMA = f"""
BEGIN;
CREATE TABLE state (id INTEGER PRIMARY KEY, state BLOB);
CREATE TABLE entries (student TEXT PRIMARY KEY, entry BLOB);
CREATE TABLE files (digest TEXT PRIMARY KEY, files BLOB);
CREATE TABLE results (digest TEXT PRIMARY KEY, key TEXT, result BLOB, listing BLOB);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class State(Struct):
    assignment: str = ""
    title: str = ""
    seed: int | None = None
    confined: bool = True
    checks: list[Check] = []
    max_score: float = 0.0
    # The options that hold until they are given again or forgotten.
    roster: str | None = None
    policy: str | None = None
    pattern: str | None = None
    encoding: str | None = None
    # Entries that belong to no student, by the download that holds them.
    attention: dict[str, list[Attention]] = {}
    # A result is current if it was stored under this key.
    key: str = ""
    finished: bool = False
    # What was last written out.
    scores: dict[str, float | None] = {}
    pages: list[str] = []
    # By nbgrader course: the students whom the last export wrote there.
    exported: dict[str, list[str]] = {}


class Entry(Struct):
    """A student's latest attempt, under the download's id. It has a digest or a problem."""

    student: str
    origin: str
    name: str | None = None
    # Without a zone where the download gives none: the policy supplies it.
    submitted: datetime | None = None
    # Canvas's mark, which comes with no time.
    late: bool | None = None
    digest: str | None = None
    problem: str | None = None


class Store:
    """Each write is kept at once, unless it is inside `together`."""

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder, self.db = folder, db
        row = db.execute("SELECT state FROM state").fetchone()
        self.state = decode(row[0], type=State) if row else State()

    @contextmanager
    def together(self) -> Iterator[None]:
        with self.db:
            self.db.execute("BEGIN")
            yield

    def save(self) -> None:
        self.db.execute("REPLACE INTO state VALUES (1, ?)", [encode(self.state)])

    def entries(self) -> dict[str, Entry]:
        rows = self.db.execute("SELECT student, entry FROM entries ORDER BY student")
        return {student: decode(entry, type=Entry) for student, entry in rows}

    def put_entry(self, entry: Entry) -> None:
        self.db.execute("REPLACE INTO entries VALUES (?, ?)", [entry.student, encode(entry)])

    def drop_entry(self, student: str) -> None:
        self.db.execute("DELETE FROM entries WHERE student = ?", [student])

    def put_files(self, files: dict[str, bytes]) -> str:
        packed = msgspec.msgpack.encode(files, order="sorted")
        digest = hashlib.sha256(packed).hexdigest()
        self.db.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", [digest, packed])
        return digest

    def files(self, digest: str | None) -> dict[str, bytes]:
        row = self.db.execute("SELECT files FROM files WHERE digest = ?", [digest]).fetchone()
        return msgspec.msgpack.decode(row[0], type=dict[str, bytes]) if row else {}

    def put_result(self, digest: str | None, graded: Graded) -> None:
        """A result with no score may be the grader's fault, so it is never current."""
        key = None if graded.result.score is None else self.state.key
        row = [digest, key, encode(graded.result), encode(graded.listing)]
        self.db.execute("REPLACE INTO results VALUES (?, ?, ?, ?)", row)

    def current(self) -> set[str]:
        rows = self.db.execute("SELECT digest FROM results WHERE key = ?", [self.state.key])
        return {digest for (digest,) in rows}

    def result(self, digest: str | None) -> Result | None:
        row = self.db.execute("SELECT result FROM results WHERE digest = ?", [digest]).fetchone()
        return decode(row[0], type=Result) if row else None

    def listing(self, digest: str | None) -> Listing:
        row = self.db.execute("SELECT listing FROM results WHERE digest = ?", [digest]).fetchone()
        return decode(row[0], type=Listing) if row else Listing()


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Hold the folder's lock, which filelock keeps from forked processes, and open its store."""
    path = folder / STORE
    try:
        with (
            filelock.FileLock(folder / ".lock", timeout=0),
            closing(sqlite3.connect(path, isolation_level=None)) as db,
        ):
            # Exclusive, so that the log needs no shared memory and works on a network drive.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            refuse_newer(path, version, FORMAT)
            if version == 0 and db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise UserError(f"{path} belongs to another program. Choose another folder.")
            # A commit then survives a killed process without waiting for the disk.
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            if version == 0:
                db.executescript(SCHEMA)
            yield Store(folder, db)
    except filelock.Timeout:
        raise UserError(f"Another run is using {folder}. Try again when it has ended.") from None
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path}: {error}.") from None


@contextmanager
def open_graded(folder: Path) -> Iterator[Store]:
    """The store of a folder whose last `grade` ran to its end."""
    if not (folder / STORE).exists():
        raise UserError(f"{folder} holds no results. Name the --out folder of `grader grade`.")
    with open_store(folder) as store:
        if not store.state.finished:
            raise UserError(f"Grading into {folder} did not finish. Run `grader grade` again.")
        yield store


def refuse_newer(path: Path, version: int, known: int) -> None:
    if version > known:
        raise UserError(
            f"{path} has format {version}, and this Eigengrade reads up to {known}. Upgrade it."
        )
