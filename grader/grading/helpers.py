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
from grader.core.record import FunctionResult
from grader.diagnosis.finding import Cause
from grader.grading.exam import Exam
from grader.grading.reference import as_plain
from grader.grading.verdict import causes, failures, verdict
from grader.source.cells import Cell
from grader.source.program import Program, read_program
from grader.worker.channel import Stopped
from grader.worker.runner import Loan, Runner
from grader.worker.sandbox import Sandbox


class Lender:
    """Answers for the helpers: from the recording, or else from the solution in another worker."""

    def __init__(
        self,
        assignment: Assignment,
        recorded: list[HelperCall],
        has_solution: bool,
        sandbox: Sandbox,
    ):
        self._assignment, self._recorded, self._sandbox = assignment, recorded, sandbox
        self._solution: Program | None = None
        if has_solution:
            text = assignment.private("solution.py").read_text("utf-8")
            self._solution = read_program([Cell(text)], assignment)

    def judge(self, exam: Exam, exams: dict[str, Exam]) -> FunctionResult:
        """The function's result, without what it loses only through the student's other ones."""
        if exam.is_right or not (helpers := self._failing_helpers(exam, exams)):
            return verdict(exam, causes(exam))
        again, is_whole = self._second_exam(exam, exams)
        spoken = " and ".join(f"`{each}`" for each in helpers)
        if again.is_right:
            result = verdict(again, [])
            result.status, result.printed = "follows", exam.printed
            result.diagnosis = (
                f"It keeps its points: its wrong answers only follow from your {spoken}."
            )
        elif is_whole:
            result = verdict(exam, causes(again))
        else:
            text = f"It calls your {spoken}, so get that right first."
            if again is not exam and self._solution is None:
                text += " If that is all that is wrong, the final grade keeps its points."
            first = Cause("uses a failing helper", text)
            result = verdict(exam, [first, *causes(exam, blame_values=False)])
        if again.score > exam.score:
            # Where some helper calls went unanswered, the second exam's words would claim too much.
            first_time = {} if is_whole else {each.check: each for each in result.failures}
            result.failures = [first_time.get(each.check, each) for each in failures(again)]
            result.score = again.score
        result.follows = helpers
        return result

    def _failing_helpers(self, exam: Exam, exams: dict[str, Exam]) -> list[str]:
        uses = exam.runner.program.functions[exam.paper.function].uses
        called = (each for each in self._assignment.settings.functions if each in uses)
        return [each for each in called if each not in exams or not exams[each].is_right]

    def _second_exam(self, exam: Exam, exams: dict[str, Exam]) -> tuple[Exam, bool]:
        """Only helpers that do some work are stood in for. Otherwise the first exam stands."""

        def works(name: str) -> bool:
            if name not in exams or exam.paper.function in functions[name].uses:
                return False
            # A helper may raise only because of what its own helper returns.
            return exams[name].computes or self._second_exam(exams[name], exams)[0].computes

        if exam.second is None:
            functions, helpers = exam.runner.program.functions, self._failing_helpers(exam, exams)
            if not helpers or exam.trial.stop or not all(map(works, helpers)):
                return exam, False
            exam.second = self._resit(exam, helpers)
        return exam.second

    def _resit(self, exam: Exam, helpers: list[str]) -> tuple[Exam, bool]:
        """The second exam, and whether all that it asked of the helpers could be answered."""
        sandbox = self._sandbox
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
