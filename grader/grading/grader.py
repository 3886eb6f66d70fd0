"""Grades one submission after another, with everything that they share prepared once."""

import contextlib
import warnings
from collections.abc import Sequence
from typing import Self

from grader.checks.suite import Suite
from grader.checks.trial import Student, Trial
from grader.core.cases import read_recording
from grader.core.course import load
from grader.core.errors import NotASubmission, UserError
from grader.core.record import FunctionResult, Graded, Listing, Result, Submission
from grader.diagnosis.catalogue import Suspect
from grader.grading.exam import Exam, Paper
from grader.grading.helpers import Lender
from grader.grading.reference import draw_cases, sources
from grader.grading.setup import Setup
from grader.grading.verdict import unanswered
from grader.source.identify import read_answer
from grader.source.program import Program
from grader.worker.interpreter import Interpreter
from grader.worker.runner import Runner
from grader.worker.sandbox import Sandbox

__all__ = ["Grader", "Setup"]

Functions = dict[str, FunctionResult]


class Grader:
    def __init__(self, setup: Setup, sandbox: Sandbox | None = None):
        self.setup, self.sandbox = setup, sandbox or setup.sandbox()
        assignment, is_staff = setup.assignment, setup.seed is not None
        recording = read_recording(assignment)
        if is_staff and recording.sources != sources(assignment):
            raise UserError(
                f"solutions/{assignment.name} has changed: run `grader build {assignment.name}`."
            )
        self._suite = Suite(assignment, hidden=is_staff)
        self._lender = Lender(assignment, recording.helper_calls, is_staff, self.sandbox)
        self.checks = self._suite.checks
        self.papers: dict[str, Paper] = {}
        for name in assignment.settings.functions:
            public = [case for case in recording.cases if case.function == name]
            self.papers[name] = Paper(
                assignment,
                name,
                {check.name: check.points for check in self.checks if check.function == name},
                [test for test in self._suite.tests if test.marker.function == name],
                public,
                [],
                [Suspect(each, public) for each in recording.mistakes if each.function == name],
            )
        self.max_score = round(sum(paper.max_score for paper in self.papers.values()), 4)
        if setup.seed is not None:
            self.reseed(setup.seed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.sandbox.close()

    def reseed(self, seed: int) -> None:
        """Draw the hidden cases, and refuse to go on if the solution itself would fail them."""
        assignment = self.setup.assignment
        cases = draw_cases(assignment, seed)
        solution = Interpreter(assignment.packages)
        solution.names.update(vars(load(assignment.private("solution.py"))))
        for name, paper in self.papers.items():
            paper.hidden = [case for case in cases if case.function == name]
            student = Student(Trial(name, assignment.parameters[name], solution.call))
            for test in paper.tests:
                covered = [c for c in paper.public + paper.hidden if test.marker.covers(c.group)]
                try:
                    assert covered, "It has no cases."
                    with self._suite.backstop(), warnings.catch_warnings(action="ignore"):
                        for case in covered:
                            test.run(student, case)
                except Exception as error:
                    raise UserError(
                        f"The solution fails {test.item.name} with seed {seed}: {error!r}"
                    ) from error

    def grade(self, submission: Submission, only: Sequence[str] = ()) -> Graded:
        """`only` narrows the result to some functions. A fault of ours is never a zero."""
        if unknown := [name for name in only if name not in self.papers]:
            raise UserError(
                f"There is no function {unknown[0]}. Choose from: {', '.join(self.papers)}."
            )
        result = Result(submission.student, "needs attention", None, self.max_score, {})
        listing = Listing()
        try:
            result.file, program = read_answer(submission, self.setup.assignment)
            listing, names = program.listing, list(only) or list(self.papers)
            with self._suite.backstop(), warnings.catch_warnings(action="ignore"):
                result.functions, result.notes = self._grade(program, names), program.notes
        except NotASubmission as error:
            result.problem = str(error)
        except Exception as error:
            self.sandbox.close()
            result.problem = f"The grader failed on this file ({type(error).__name__})."
            if isinstance(error, OSError):
                result.problem += f" {error}"
        else:
            result.status = "graded"
            result.score = _total(result.functions)
            result.max_score = round(sum(each.max_score for each in result.functions.values()), 4)
        return Graded(result, listing)

    def _grade(self, program: Program, names: list[str]) -> Functions:
        attempted = program.attempted()
        wanted = set(names).union(
            *(program.functions[name].uses for name in attempted if name in names)
        )
        seconds = self.setup.assignment.settings.seconds
        with contextlib.closing(Runner(self.sandbox, program, seconds)) as runner:
            exams = {name: Exam(self.papers[name], runner) for name in attempted if name in wanted}
            for hidden in (False, True):
                for exam in exams.values():
                    exam.sit(hidden)
        results = {name: self._lender.judge(exams[name], exams) for name in names if name in exams}
        return {name: results.get(name) or unanswered(self.papers[name], program) for name in names}


def _total(functions: Functions) -> float:
    return round(sum(each.score for each in functions.values()), 4)
