"""One mistake costs once: a function sits its exam again with right helpers lent to it.

The second exam runs in a worker of its own, and only its score and our own words leave it.
"""

import ast
from functools import partial
from typing import Any

import numpy as np

from grader.core import plain
from grader.core.cases import HelperCall
from grader.core.compare import parts, same
from grader.core.course import Assignment
from grader.grading.exam import Exam
from grader.grading.reference import as_plain
from grader.source.cells import Cell
from grader.source.program import Program, read_program
from grader.worker.channel import Stopped
from grader.worker.runner import Loan, Runner
from grader.worker.sandbox import Sandbox


class Lender:
    """Answers for the helpers: from the recording, or else from the solution in another worker."""

    def __init__(self, assignment: Assignment, recorded: list[HelperCall], has_solution: bool):
        self._assignment, self._recorded = assignment, recorded
        self._solution: Program | None = None
        if has_solution:
            text = assignment.private("solution.py").read_text("utf-8")
            self._solution = read_program([Cell(text)], assignment)

    def resit(self, exam: Exam, helpers: list[str], sandbox: Sandbox) -> tuple[Exam, bool]:
        """The second exam, and whether all that it asked of the helpers could be answered."""
        seconds = self._assignment.settings.seconds
        solution = Runner(sandbox, self._solution, seconds) if self._solution else None
        loan = Loan(helpers, partial(_ask, solution) if solution else self._look_up)
        runner = Runner(sandbox, exam.runner.program, seconds, loan)
        again = Exam(exam.paper, runner, veiled=True)
        try:
            again.sit(hidden=False)
            again.sit(hidden=True)
        finally:
            runner.close()
            if solution:
                solution.close()
        return again, loan.is_whole and not again.trial.stop

    def _look_up(self, helper: str, args: list[Any]) -> Any:
        asked = as_recorded(self._assignment, helper, args)
        for call in self._recorded:
            if (
                call.function == helper
                and len(call.args) == len(asked)
                and all(map(_alike, asked, call.args))
            ):
                return call.answer
        return None


def _ask(solution: Runner, helper: str, args: list[Any]) -> Any:
    """The solution has no answer for arguments outside the helper's contract."""
    try:
        answer = plain.decode(solution.call(helper, list(map(plain.encode, args))).value)
    except Stopped:
        return None
    arrays = [each for each in parts(answer).values() if isinstance(each, np.ndarray)]
    return None if any(np.isnan(each).any() for each in arrays) else answer


def as_recorded(assignment: Assignment, function: str, args: Any) -> list[Any]:
    """Arguments as plain values, with the defaults spelt out."""
    defaults = [ast.literal_eval(each) for each in assignment.signatures[function].defaults]
    missing = len(assignment.parameters[function]) - len(args)
    return [as_plain(arg) for arg in [*args, *(defaults[-missing:] if missing > 0 else [])]]


def _alike(asked: Any, recorded: Any) -> bool:
    return all(same(parts(asked).get(key), value) for key, value in parts(recorded).items())
