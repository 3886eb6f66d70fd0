"""One mistake costs once: a function sits its exam again with right helpers lent to it.

The second exam runs in a worker of its own, and only its score and our own words leave it.
"""

import ast
import contextlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from grader.checks.trial import Trial
from grader.core.cases import Recording
from grader.core.compare import parts, same
from grader.core.course import Assignment
from grader.core.messages import join, msg
from grader.core.record import FunctionResult
from grader.diagnosis.finding import Cause
from grader.grading.exam import Exam, sit
from grader.grading.lending import Source, Sources
from grader.grading.staff_code import definitions, size_of
from grader.grading.verdict import causes, failures, span_of, verdict
from grader.worker.sandbox import Sandbox

Exams = dict[str, Exam]
# A helper that earns this share of its points is an attempt, whatever it looks like.
ATTEMPT_SHARE = 0.25


@dataclass
class Resit:
    exam: Exam
    # The failing helpers that it really called.
    called: set[str] = field(default_factory=set)
    # Whether each of those calls got a right answer, and was one that a known correct method makes.
    is_whole: bool = True
    is_usual: bool = True


class Lender:
    def __init__(
        self, assignment: Assignment, recording: Recording, has_solution: bool, sandbox: Sandbox
    ):
        self._assignment, self._sizes = assignment, recording.sizes
        self._sources = Sources(assignment, recording.helper_calls, has_solution, sandbox)
        self._has_solution = has_solution
        self._resits: dict[Exam, Resit | None] = {}

    def judge(self, exams: Exams, names: list[str]) -> dict[str, FunctionResult]:
        """Each function's result, without what it loses only through the student's other ones."""
        try:
            return {name: self._judge(exams[name], exams) for name in names if name in exams}
        finally:
            self._resits.clear()

    def _judge(self, exam: Exam, exams: Exams) -> FunctionResult:
        if exam.proof.follows and not exam.proof.causes:
            return _following(exam, exam.proof.follows)
        if exam.proof.causes and not exam.proof.follows:
            return verdict(exam, causes(exam))
        if (resit := self._resit(exam, exams)) is None:
            return verdict(exam, causes(exam))
        again = resit.exam
        helpers = [each for each in self._assignment.settings.functions if each in resit.called]
        spoken = join(" and ", (f"`{each}`" for each in helpers))
        if again.is_right:
            return _following(exam, helpers)
        if exam.proof.causes:
            result = verdict(exam, causes(exam, blame_values=False))
        elif resit.is_whole:
            result = verdict(exam, causes(again))
        else:
            text = msg("It calls your {spoken}, so get that right first.", spoken=spoken)
            if not self._has_solution and all(self._is_attempt(each, exams) for each in helpers):
                text += " " + msg("If that is all that is wrong, the final grade keeps its points.")
            first = Cause("uses a failing helper", text)
            result = verdict(exam, [first, *causes(exam, blame_values=False)])
        if again.score > exam.score:
            # Where some helper calls went unanswered, the second exam's words would claim too much.
            first_time = {} if resit.is_whole else {each.check: each for each in result.failures}
            result.failures = [first_time.get(each.check, each) for each in failures(again)]
            result.score, result.kept = again.score, None
        result.example = None
        result.follows = list(dict.fromkeys([*helpers, *exam.proof.follows]))
        return result

    def _resit(self, exam: Exam, exams: Exams) -> Resit | None:
        """None if the function calls no failing helper."""
        if exam.is_right or not self._assignment.settings.partial_credit:
            return None
        if exam not in self._resits:
            self._resits[exam] = None
            if helpers := self._failing_helpers(exam, exams):
                resit = self._lowest(exam, helpers, exams)
                self._resits[exam] = resit if resit.called else None
        return self._resits[exam]

    def _failing_helpers(self, exam: Exam, exams: Exams) -> dict[str, str]:
        """Names that it may call, each with the graded function whose work that name does."""
        functions, name = exam.runner.program.functions, exam.paper.function
        uses = {each for test in exam.paper.pytests for each in test.uses}
        uses = uses.union(*(functions[each].uses for each in {name, *uses} if each in functions))
        graded, helpers = self._assignment.parameters, {}
        for other in self._assignment.settings.functions:
            is_failing = not exams[other].is_right if other in exams else True
            if other == name or other not in graded or not is_failing:
                continue
            if other in uses and (other in exams or other not in exam.runner.program.attempted()):
                helpers[other] = other
            if other in exams and self._is_first(other, name):
                shared = (uses & functions[other].uses) - graded.keys()
                helpers |= {each: other for each in shared if _is_twin(each, exams[other])}
        return helpers

    def _is_first(self, one: str, other: str) -> bool:
        """Of two functions with a private helper in common, the earlier one pays for it."""
        order = self._assignment.settings.functions
        return other not in order or order.index(one) < order.index(other)

    def _lowest(self, exam: Exam, helpers: dict[str, str], exams: Exams) -> Resit:
        """An unusual call may suit only one way of writing the helper, so each way is tried."""
        if exam.trial.stop:
            return Resit(exam, set(helpers.values()), is_whole=False)
        lent = {each for each in helpers.values() if self._is_attempt(each, exams, exam)}
        resit = self._sit(exam, helpers, lent, self._sources.best())
        for source in () if resit.is_usual else self._sources.others(resit.called & lent):
            if resit.exam.score <= exam.score:
                break
            other = self._sit(exam, helpers, lent, source)
            resit = other if other.exam.score < resit.exam.score else resit
        return resit

    def _is_attempt(self, name: str, exams: Exams, caller: Exam | None = None) -> bool:
        """Whether a helper tries to do its task. Junk lends nothing, or the solution would do the work."""
        if (exam := exams.get(name)) is None:
            return False
        program = exam.runner.program
        if caller and caller.paper.function in program.functions[name].uses:
            return False
        # A helper may go wrong only because of what its own helper returns.
        again = self._resit(exam, exams)
        best = again.exam if again and again.exam.computes else exam
        if not best.computes and not exam.proof.is_attempt:
            return False
        if best.score >= ATTEMPT_SHARE * exam.paper.max_score:
            return True
        if any(cause.is_exact for cause in causes(best)):
            return True
        own = definitions(program).get(name)
        if not isinstance(own, ast.FunctionDef) or not own.args.args:
            return False
        read = {each.id for each in ast.walk(own) if isinstance(each, ast.Name)}
        needed = own.args.args[: len(own.args.args) - len(own.args.defaults)]
        # One operation, as in `x + 1`, is no attempt even where the solution takes only two.
        is_large = size_of(program, name) >= max(2, self._sizes.get(name, 0) / 2)
        return is_large and all(each.arg in read for each in needed)

    def _sit(self, exam: Exam, helpers: dict[str, str], lent: set[str], source: Source) -> Resit:
        def answer(helper: str, *args: Any) -> tuple[Any] | None:
            resit.called.add(helper)
            found = source.answer(helper, args) if helper in lent else None
            resit.is_whole &= found is not None
            if is_public and resit.is_usual and found is not None:
                resit.is_usual = self._sources.is_usual(helper, args)
            return found

        intercepts = {name: partial(answer, helper) for name, helper in helpers.items()}
        runner = exam.runner.another(intercepts)
        resit = Resit(Exam(exam.paper, runner, veiled=True))
        with contextlib.closing(runner), contextlib.closing(source):
            is_public = True
            sit([resit.exam], [False])
            is_public = False
            sit([resit.exam], [True])
        resit.is_whole &= not resit.exam.trial.stop
        return resit


def _following(exam: Exam, helpers: list[str]) -> FunctionResult:
    """For a function that has no fault of its own."""
    spoken = join(" and ", (f"`{each}`" for each in helpers))
    text = msg(
        "It keeps its points: its wrong answers only follow from your {spoken}.", spoken=spoken
    )
    span = span_of(exam)
    points = exam.paper.max_score
    return FunctionResult(
        points, points, "follows", text, follows=helpers, span=span, printed=exam.printed
    )


def _is_twin(private: str, exam: Exam) -> bool:
    """Whether a private function is the graded one under another name: it gives the same answers."""
    outcomes = {c: got for c, got in exam.public_outcomes.items() if not isinstance(got, Exception)}
    with contextlib.closing(exam.runner.another()) as runner:
        twin = Trial(private, [], runner)
        return bool(outcomes) and all(
            same(parts(twin.outcome(case)).get(key), value)
            for case, got in outcomes.items()
            for key, value in parts(got).items()
        )
