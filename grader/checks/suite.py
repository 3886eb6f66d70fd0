"""An assignment's checks: collected by pytest once, then run against any number of students."""

import contextlib
import inspect
import os
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import pytest_timeout

from grader.checks.marker import Marker
from grader.checks.trial import Student
from grader.core.cases import Case
from grader.core.course import Assignment, load
from grader.core.errors import UserError
from grader.core.record import Check

# Nothing here reports, caches or captures, and no plugin or conftest.py is picked up from outside.
UNUSED_PLUGINS = """assertion cacheprovider capture debugging doctest faulthandler junitxml
legacypath logging pastebin setuponly setupplan stepwise subtests threadexception unittest
unraisableexception warnings""".split()  # noqa: SIM905
OPTIONS = ["-qq", "--noconftest", "--disable-plugin-autoload", "-c", os.devnull]
BACKSTOP = pytest_timeout.Settings(120, "signal", False, True)


class Fixtures:
    values: dict[str, Any] = {}

    @pytest.fixture
    def student(self) -> Any:
        return self.values["student"]

    @pytest.fixture
    def case(self) -> Any:
        return self.values["case"]


@dataclass
class Test:
    """One pytest item. `check` names the check whose points depend on it."""

    item: pytest.Function
    marker: Marker
    check: str
    sentence: str
    hidden: bool
    fixtures: Fixtures

    def __post_init__(self) -> None:
        self._is_plain = self.item.fixturenames == ["student", "case"]

    def run(self, student: Student, case: Case) -> None:
        """pytest's setup costs more than most checks do, so it is left to those with fixtures."""
        item = self.item
        if self._is_plain:
            item.obj(student=student, case=case)
            return
        self.fixtures.values = {"student": student, "case": case}
        item._initrequest()
        try:
            item.ihook.pytest_runtest_setup(item=item)
            item.runtest()
        finally:
            item.ihook.pytest_runtest_teardown(item=item, nextitem=None)


class Suite:
    def __init__(self, assignment: Assignment, hidden: bool):
        fixtures = Fixtures()
        blocked = [f"-pno:{name}" for name in UNUSED_PLUGINS]
        options = [*OPTIONS, *blocked, "--rootdir", str(assignment.public)]
        config = pytest.Config.fromdictargs({}, options)
        config.pluginmanager.register(fixtures)
        config.hook.pytest_configure.call_historic(kwargs={"config": config})
        session = pytest.Session.from_config(config)
        config.hook.pytest_sessionstart(session=session)

        self.tests = list(_collect(session, assignment.public / "checks.py", False, fixtures))
        if hidden and (path := assignment.private("hidden.py")).exists():
            self.tests += _collect(session, path, True, fixtures)
        self.checks = [
            Check(test.check, test.marker.function, test.marker.points, test.sentence)
            for test in self.tests
            if not test.hidden
        ]
        self._validate(assignment)

    def _validate(self, assignment: Assignment) -> None:
        public = {(check.name, check.function) for check in self.checks}
        for test in self.tests:
            if (test.check, test.marker.function) not in public:
                raise UserError(f"{test.item.name} must guard a public check of the same function.")
            if test.hidden == (test.marker.points > 0):
                raise UserError(f"{test.item.name}: public checks have points, hidden ones none.")
        if odd := {function for _, function in public} ^ set(assignment.settings.functions):
            raise UserError(f"checks.py and assignment.toml disagree about {', '.join(odd)}.")

    @contextlib.contextmanager
    def backstop(self) -> Iterator[None]:
        """Interrupt a check that itself never ends, where the platform has an alarm."""
        item = self.tests[0].item
        if hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread():
            outer = signal.getsignal(signal.SIGALRM), signal.getitimer(signal.ITIMER_REAL)[0]
            pytest_timeout.pytest_timeout_set_timer(item, BACKSTOP)
            try:
                yield
            except pytest.fail.Exception:
                raise TimeoutError(f"Grading took over {BACKSTOP.timeout} s.") from None
            finally:
                signal.signal(signal.SIGALRM, outer[0])
                signal.setitimer(signal.ITIMER_REAL, outer[1])
        else:
            yield


def is_backstop(error: BaseException) -> bool:
    return isinstance(error, pytest.fail.Exception) and "pytest-timeout" in str(error)


def _collect(
    session: pytest.Session, path: Path, hidden: bool, fixtures: Fixtures
) -> Iterator[Test]:
    module = pytest.Module.from_parent(session, path=path)
    module.obj = load(path)
    for item in module.collect():
        marker = getattr(getattr(item, "obj", None), "check", None)
        if not isinstance(item, pytest.Function) or marker is None or not item.obj.__doc__:
            raise UserError(f"{path}: {item.name} must be a function with @check and a docstring.")
        sentence = " ".join(inspect.cleandoc(item.obj.__doc__).split())
        yield Test(item, marker, marker.guards or item.name, sentence, hidden, fixtures)
