"""One function of one submission, put through its checks and diagnosed."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from grader.checks.asserts import Mismatch
from grader.checks.suite import Test, is_backstop
from grader.checks.trial import UNFORESEEN, Student, StudentError, Trial
from grader.core.cases import Case
from grader.core.compare import part, parts, size
from grader.core.course import Assignment
from grader.core.record import Failure, FunctionResult
from grader.diagnosis import errors, form
from grader.diagnosis.catalogue import Suspect
from grader.diagnosis.diagnose import diagnose
from grader.diagnosis.finding import Cause
from grader.worker.channel import Stopped
from grader.worker.runner import Runner

# What a function keeps of its score if it changes an argument.
KEPT_IF_IT_CHANGES_ARGUMENTS = 0.75
UNCHANGED = "It leaves its arguments unchanged."
NO_DRAWS = Cause(
    "ignores rng", "It never draws from the `rng` that it is given. Use no other generator."
)
ONLY_PUBLIC = Cause(
    "fits the public cases only",
    "It is right on the public cases, but does not compute its answer on other inputs.",
)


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
        return round(sum(self.points.values()), 4)


@dataclass
class Failed:
    test: Test
    case: Case
    error: BaseException


class Exam:
    """In a `veiled` exam the worker has seen secrets all along, so none of its words are shown."""

    def __init__(self, paper: Paper, runner: Runner, veiled: bool = False):
        self.paper, self.runner, self._veiled = paper, runner, veiled
        self.trial = Trial(paper.function, paper.assignment.parameters[paper.function], runner.call)
        self.failed: dict[str, Failed] = {}
        self.placeholder: Cause | None = None
        self._printed = ""

    def sit(self, hidden: bool) -> None:
        """A worker must sit every public part before any hidden one, or it could repeat secrets."""
        cases = self.paper.hidden if hidden else self.paper.public
        student, failures = Student(self.trial), len(self.failed)
        for test in self.paper.tests:
            if test.check not in self.failed and (hidden or not test.hidden):
                self._run(test, student, cases)
        if len(self.failed) > failures and not self.trial.stop:
            outcomes = {case: self.trial.outcome(case) for case in cases}
            self.placeholder = self.placeholder or form.placeholder(outcomes)
        if not hidden:
            self._printed = self.trial.printed

    def _run(self, test: Test, student: Student, cases: list[Case]) -> None:
        for case in cases:
            if test.marker.covers(case.group):
                try:
                    test.run(student, case)
                except (
                    AssertionError,
                    StudentError,
                    Stopped,
                    pytest.fail.Exception,
                    *UNFORESEEN,
                ) as error:
                    if is_backstop(error):
                        raise
                    self.failed[test.check] = Failed(test, case, error.with_traceback(None))
                    return

    @property
    def score(self) -> float:
        earned = sum(
            points for name, points in self.paper.points.items() if name not in self.failed
        )
        share = 0 if self.placeholder else KEPT_IF_IT_CHANGES_ARGUMENTS if self.trial.changed else 1
        return round(float(earned * share), 4)

    @property
    def computes(self) -> bool:
        """Whether it returns answers that depend on its input, right or wrong."""
        return (
            not self.placeholder
            and not self.trial.stop
            and any(
                isinstance(got, np.ndarray | dict | list)
                for got in self._public_outcomes().values()
            )
        )

    def result(self, causes: list[Cause]) -> FunctionResult:
        failures = [self._failure(name, each) for name, each in self.failed.items()]
        if self.trial.changed:
            failures.append(Failure("arguments", UNCHANGED, "This costs a quarter of its score."))
        raised = self._first_raised()
        return FunctionResult(
            self.score,
            self.paper.max_score,
            "wrong" if failures else "correct",
            " ".join(cause.text for cause in causes) or None,
            causes=[cause.label for cause in causes],
            failures=failures,
            span=self.runner.program.functions[self.paper.function].span,
            line=raised and errors.line_of(raised[1].raised, self.runner),
            printed=self._printed,
            behaviour=self._behaviour() if failures and not causes else None,
        )

    def causes(self, blame_values: bool = True) -> list[Cause]:
        """Without `blame_values`, a wrong helper may be behind the numbers, so they are not read."""
        causes = self._causes(blame_values) if self.failed else []
        if self.trial.changed:
            names = " and ".join(f"`{name}`" for name in sorted(self.trial.changed))
            text = f"It changes its argument {names} in place. Work on a copy."
            causes.append(Cause("changes an argument", text))
        return causes

    def _causes(self, blame_values: bool) -> list[Cause]:
        if stop := self.trial.stop:
            return [Cause(stop.label, str(stop))]
        crash, paper = [], self.paper
        rejected = False
        if raised := self._first_raised():
            case, error = raised
            crash = [errors.explain(error.raised, self.runner, self._veiled or case.hidden)]
            rejected = error.raised.kind == "TypeError" and error.raised.line is None
        if cause := errors.wrong_signature(paper.function, self.runner, paper.assignment, rejected):
            return [cause]
        if all(each.case.hidden for each in self.failed.values()):
            return crash or ([ONLY_PUBLIC] if self.placeholder else self._told_by_checks())
        if not blame_values:
            first, last = self.runner.program.functions[paper.function].span
            return crash if raised and first <= (raised[1].raised.line or first) <= last else []
        if self.trial.draws is False and not crash:
            return [NO_DRAWS]
        return diagnose(self._public_outcomes(), paper.suspects, self._told_by_checks(), crash)

    def _told_by_checks(self) -> list[Cause]:
        told = [
            each.error.cause for each in self.failed.values() if isinstance(each.error, Mismatch)
        ]
        return [Cause(text.split(":")[0].rstrip("."), text) for text in told if text][:1]

    def _public_outcomes(self) -> dict[Case, Any]:
        return {
            case: self.trial.outcomes[case]
            for case in self.paper.public
            if case in self.trial.outcomes
        }

    def _first_raised(self) -> tuple[Case, StudentError] | None:
        failed = self.failed.values()
        return next(((f.case, f.error) for f in failed if isinstance(f.error, StudentError)), None)

    def _failure(self, check: str, failed: Failed) -> Failure:
        error, hidden = failed.error, failed.case.hidden
        if isinstance(error, StudentError) and (hidden or self._veiled):
            observed = "It raises an exception."
        elif isinstance(error, StudentError):
            observed = errors.explain(error.raised, self.runner, veiled=False).text
        elif isinstance(error, Stopped):
            observed = str(error)
        elif hidden:
            observed = "It holds on the public cases, but not on other inputs."
        elif self._veiled:
            observed = "This fails even with right answers from the functions that it calls."
        elif isinstance(error, UNFORESEEN):
            observed = "The result does not have the form that the handout asks for."
        else:
            observed = str(error)[:400] or "This does not hold."
        return Failure(check, failed.test.sentence, observed, None if hidden else failed.case.name)

    def _behaviour(self) -> str:
        """Equal for functions that fail the same checks and give the same rounded answers."""
        seen: list[Any] = sorted(self.failed)
        for case, got in self._public_outcomes().items():
            for key in parts(case.answers[0]).keys() - set(case.loose):
                if isinstance(value := part(got, key, case), np.ndarray):
                    weights = np.arange(1, value.size + 1)
                    summary = np.abs(value).ravel() @ weights if size(value) > 1e-9 else 0
                    seen.append(f"{case.name} {key} {value.shape} {summary:.4g}")
        return hashlib.sha256(repr(sorted(seen)).encode()).hexdigest()[:12]
