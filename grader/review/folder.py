"""A class's folder as the desk sees it.

The folder is locked only during a request, so that commands and other desks can use it too.
A decision is saved at once. In a large class, the pages and sheets follow when the desk is idle.
"""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec

from grader.core.errors import UserError
from grader.core.record import Results
from grader.output.mistakes import Group, groups
from grader.staff import decide, history, publish
from grader.staff.marks import Marks, Settled
from grader.staff.regrade import ungraded
from grader.staff.store import Store, open_graded

# Up to this many students, the folder's files are written before a request is answered.
SMALL_CLASS = 60
IDLE_SECONDS = 0.5
# Which marker has which answer open, and for how long that keeps the others away from it.
OPEN_ANSWERS, OPEN_SECONDS = ".marking", 600
UPDATE = "import sys, pathlib, grader.staff.decide as d; d.update(pathlib.Path(sys.argv[1]))"


class View:
    """The class at one point of its history."""

    def __init__(self, marks: Marks, known: Settled | None = None) -> None:
        self.marks, self.known = marks, known or {}

    @cached_property
    def results(self) -> Results:
        return self.marks.settle(self.known)

    @cached_property
    def groups(self) -> list[Group]:
        return groups(self.results)


class Interrupted(Exception):
    """A request is waiting."""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Why the folder's files could not be written, if so.
        self.trouble: str | None = None
        self._view: View | None = None
        self._stamp: object = None
        self._history = b""
        self._lock, self._waiting = threading.Lock(), set[int]()
        self._is_behind, self._last_used = threading.Event(), 0.0

    @contextmanager
    def opened(self) -> Iterator[View]:
        self._waiting.add(threading.get_ident())
        with self._lock:
            self._waiting.remove(threading.get_ident())
            try:
                with open_graded(self.path) as store:
                    yield self._current(store)
            finally:
                self._last_used = time.monotonic()

    def _current(self, store: Store) -> View:
        """The last view, unless another program has changed what it was made from."""
        state, file = store.state, self.path / history.HISTORY
        inputs = [(path, path.exists() and path.stat().st_mtime_ns) for path in state.inputs()]
        options = (state.teams, state.encoding, state.roster_encoding, state.course_encoding)
        stamp = (store.revision(), state.key, state.form, inputs, options)
        saved = file.read_bytes() if file.exists() else b""
        if self._view is None or stamp != self._stamp:
            self._view = View(Marks(store))
            self._is_behind.set()
        elif saved != self._history:
            self._view = View(Marks(store, None, self._view.marks.rules, self._view.marks))
        marks = self._view.marks
        state.times = marks.state.times | state.times
        marks.store, marks.state, self._stamp, self._history = store, state, stamp, saved
        return self._view

    def decide(self, view: View, made: decide.Made, comment: str, who: str | None) -> View:
        """Save a decision, while the folder is open."""
        marks = decide.with_decision(view.marks, made, comment, who)
        step = marks.decisions[len(view.marks.decisions) :]
        if isinstance(last := step[-1], history.Undo):
            step = [each for each in marks.decisions if each.number == last.undoes]
        # A decision about some students leaves the results of the others as they are.
        known = {}
        given = [each for each in step if isinstance(each, history.About)]
        if given and given == step and marks.questions.counted == view.marks.questions.counted:
            attempts, ids = {m.attempt for m in given}, {id for m in given for id in m.students}
            known = {
                id: settled
                for id, settled in view.known.items()
                if id not in ids and settled[0].attempt not in attempts
            }
        saved = history.history_json(marks.decisions)
        publish.write(self.path / history.HISTORY, saved)
        self._view, self._history = View(marks, known), saved
        self._is_behind.set()
        if len(marks.students) <= SMALL_CLASS:
            self._publish(self._view, publish.write)
        return self._view

    def grade_new(self) -> None:
        """Grade what now counts. That forks and signals, which needs a process without threads."""
        with self.opened() as view:
            if not ungraded(view.marks):
                return
        with self._lock:
            command = [sys.executable, "-P", "-c", UPDATE, str(self.path)]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise UserError(f"That is saved, but the work could not be graded: {reason}")

    def _publish(self, view: View, write: publish.Write) -> None:
        try:
            publish.publish(view.marks.store, view.marks, write, True, results=view.results)
            self.trouble = None
            self._is_behind.clear()
        except UserError as error:
            self.trouble = str(error)
        except Interrupted:
            view.marks.store.save()

    def catch_up(self) -> None:
        """Write the pages and sheets, but give way to any request."""

        def write(path: Path, data: bytes | None) -> None:
            publish.write(path, data)
            if self._waiting:
                raise Interrupted

        with suppress(UserError), self.opened() as view:
            if self._is_behind.is_set():
                self._publish(view, write)

    def keep_up(self) -> None:
        while self._is_behind.wait():
            time.sleep(IDLE_SECONDS * (10 if self.trouble else 0.2))
            if time.monotonic() - self._last_used > IDLE_SECONDS:
                self.catch_up()

    def open_elsewhere(self, marker: str, answer: str | None = None) -> set[str]:
        """The answers that other markers have open. This one now has `answer` open, if given."""
        path, now, held = self.path / OPEN_ANSWERS, time.time(), {}
        with suppress(OSError, msgspec.DecodeError):
            held = msgspec.json.decode(path.read_bytes(), type=dict[str, tuple[str, float]])
        held = {who: each for who, each in held.items() if now - each[1] < OPEN_SECONDS}
        if answer:
            publish.write(path, msgspec.json.encode(held | {marker: (answer, now)}))
        return {each for who, (each, _) in held.items() if who != marker}
