"""The `notebook` fixture, which the tests of an imported notebook use.

The student's cells run in the worker, up to a test cell's place. That cell then runs here, and
looks up in the worker whichever names it has not set itself. Hidden tests start again from the top.
"""

import linecache
import weakref
from collections.abc import Callable
from pathlib import Path
from traceback import walk_tb
from typing import Any

import pytest

from grader.checks.kernel import Kernel, Stops
from grader.worker.runner import Runner

# For each submission that is being graded: the run of its cells, and what hit a limit.
_kernels: weakref.WeakKeyDictionary[Runner, Kernel] = weakref.WeakKeyDictionary()


class Notebook:
    def __init__(self, runner: Runner, folder: Path, record: Callable[[str, float], None]):
        self._runner, self._folder, self._record = runner, folder, record

    def run(self, *tests: str, worth: float | None = None) -> None:
        """Pass if all of these tests do. With `worth`, a test's last value may be its score."""
        __tracebackhide__ = True
        for name in tests:
            outcome = None
            while outcome is None:
                outcome = self._kernel().outcome(name)
            if outcome.error:
                raise _with_line(outcome.error, f"<test {name}>")
            if worth is not None and outcome.credit is not None and outcome.credit < worth:
                self._record("score", outcome.credit)

    def _kernel(self) -> Kernel:
        kernel = _kernels.get(self._runner)
        if kernel is None or kernel.folder != self._folder or kernel.has_ended:
            stops = kernel.stops if kernel else Stops()
            kernel = _kernels[self._runner] = Kernel(
                weakref.proxy(self._runner), self._folder, stops
            )
        return kernel


def _with_line(error: BaseException, filename: str) -> BaseException:
    """A cell has many asserts, so the message begins with the one that failed."""
    frames = walk_tb(error.__traceback__)
    lines = [number for frame, number in frames if frame.f_code.co_filename == filename]
    line = linecache.getline(filename, lines[0]).strip()[:200] if lines else ""
    if type(error) is AssertionError and not str(error).startswith(line):
        error.args = (f"{line}\n{error}".strip(),)
    return error


@pytest.fixture
def notebook(submission: Any, request: pytest.FixtureRequest, record_property: Any) -> Notebook:
    return Notebook(submission.runner, request.path.parent, record_property)
