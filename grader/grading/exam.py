"""One function of one submission, put through its checks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from grader.checks.suite import Test, is_backstop
from grader.checks.trial import UNFORESEEN, Student, StudentError, Trial
from grader.core.cases import Case
from grader.core.course import Assignment
from grader.diagnosis.catalogue import Suspect
from grader.diagnosis.finding import Cause
from grader.diagnosis.form import placeholder
from grader.worker.channel import Stopped
from grader.worker.runner import Runner

KEPT_IF_IT_CHANGES_ARGUMENTS = 0.75
FAILS_A_CHECK = (AssertionError, pytest.fail.Exception, StudentError, Stopped, *UNFORESEEN)


@dataclass
class Paper:
    """All that is set for one function."""

    assignment: Assignment
    function: str
    points: dict[str, float]
    tests: list[Test]
    public: list[Case]
    hidden: list[Case]
    suspects: list[Suspect]

    @property
    def max_score(self) -> float:
        return round(float(sum(self.points.values())), 4)


@dataclass
class Failed:
    test: Test
    case: Case
    error: BaseException


class Exam:
    """In a `veiled` exam the worker has seen secrets all along, so none of its words are shown."""

    def __init__(self, paper: Paper, runner: Runner, veiled: bool = False):
        self.paper, self.runner, self.veiled = paper, runner, veiled
        self.trial = Trial(paper.function, paper.assignment.parameters[paper.function], runner.call)
        self.failed: dict[str, Failed] = {}
        self.placeholder: Cause | None = None
        self.printed = ""
        # With right helpers lent to it, and whether all its calls to them could be answered.
        self.second: tuple[Exam, bool] | None = None

    def sit(self, hidden: bool) -> None:
        """A worker must sit every public part before any hidden one, or it could repeat secrets."""
        cases = self.paper.hidden if hidden else self.paper.public
        student, failures = Student(self.trial), len(self.failed)
        for test in self.paper.tests:
            if test.check not in self.failed and (hidden or not test.hidden):
                self._run(test, student, cases)
        if len(self.failed) > failures and not self.trial.stop:
            outcomes = {case: self.trial.outcome(case) for case in cases}
            self.placeholder = self.placeholder or placeholder(outcomes)
        if not hidden and not self.veiled:
            self.printed = self.trial.printed

    def _run(self, test: Test, student: Student, cases: list[Case]) -> None:
        for case in cases:
            if test.marker.covers(case.group):
                try:
                    test.run(student, case)
                except FAILS_A_CHECK as error:
                    if is_backstop(error):
                        raise
                    self.failed[test.check] = Failed(test, case, error.with_traceback(None))
                    return

    @property
    def score(self) -> float:
        if self.placeholder:
            return 0.0
        earned = sum(worth for name, worth in self.paper.points.items() if name not in self.failed)
        return round(earned * (KEPT_IF_IT_CHANGES_ARGUMENTS if self.trial.changed else 1.0), 4)

    @property
    def is_right(self) -> bool:
        return self.score == self.paper.max_score

    @property
    def public_outcomes(self) -> dict[Case, Any]:
        outcomes = self.trial.outcomes
        return {case: outcomes[case] for case in self.paper.public if case in outcomes}

    @property
    def computes(self) -> bool:
        """Whether it returns answers that depend on its input, right or wrong."""
        answers = (
            isinstance(got, np.ndarray | dict | list) for got in self.public_outcomes.values()
        )
        return not self.placeholder and not self.trial.stop and any(answers)
