"""From an exam to what the student is told. Nothing that a worker said in secret gets through."""

import hashlib
from typing import Any

import numpy as np

from grader.checks.asserts import Mismatch
from grader.checks.trial import UNFORESEEN, StudentError
from grader.core.compare import part, parts, size
from grader.core.record import Failure, FunctionResult
from grader.diagnosis import errors
from grader.diagnosis.diagnose import diagnose
from grader.diagnosis.finding import Cause
from grader.grading.exam import Exam, Failed, Paper
from grader.source.program import Program
from grader.worker.channel import Stopped

NEAR_THE_LIMIT = 0.5
CHANGED = Failure(
    "arguments", "It leaves its arguments unchanged.", "This costs a quarter of its score."
)
NO_DRAWS = Cause(
    "ignores rng",
    "It never uses the `rng` that it is given. All randomness has to come from there.",
)
ONLY_PUBLIC = Cause(
    "fits the public cases only",
    "It is right on the public cases, but does not compute its answer on other inputs.",
)


def unanswered(paper: Paper, program: Program) -> FunctionResult:
    result = FunctionResult(0.0, paper.max_score, "not attempted", None)
    if invalid := program.invalid.get(paper.function):
        result.status, result.span, result.line = "syntax error", invalid.span, invalid.line
        result.diagnosis = (
            f"Syntax error at {program.listing.place(invalid.line)}: {invalid.reason}."
        )
    elif stub := program.functions.get(paper.function):
        result.span = stub.span
    else:
        result.status, result.diagnosis = "missing", program.why_missing(paper.function)
    result.causes = [result.status] if result.diagnosis else []
    return result


def time_note(exam: Exam) -> str | None:
    """For a student's own check only, since what staff store must not depend on the clock."""
    if exam.time_share < NEAR_THE_LIMIT or exam.trial.stop:
        return None
    return (
        f"`{exam.paper.function}` is near its time limit: it used {exam.time_share:.0%} of it. "
        "Make it faster, or it may time out on a slower machine."
    )


def verdict(exam: Exam, causes: list[Cause]) -> FunctionResult:
    return FunctionResult(
        exam.score,
        exam.paper.max_score,
        "correct" if exam.is_right else "wrong",
        " ".join(cause.text for cause in causes) or None,
        causes=[cause.label for cause in causes],
        failures=failures(exam),
        span=_span(exam),
        line=_line(exam),
        printed=exam.printed,
        behaviour=None if exam.is_right or causes else _behaviour(exam),
    )


def failures(exam: Exam) -> list[Failure]:
    found = [
        Failure(
            check,
            each.sentence,
            _observed(exam, each),
            each.case.name if each.case and not each.hidden else None,
        )
        for check, each in exam.failed.items()
    ]
    return [*found, CHANGED] if exam.changed else found


def causes(exam: Exam, blame_values: bool = True) -> list[Cause]:
    """Without `blame_values`, a wrong helper may be behind the numbers, so they are not read."""
    found = _why_it_fails(exam, blame_values) if exam.failed else []
    if exam.changed:
        names = " and ".join(f"`{name}`" for name in sorted(exam.changed) if name)
        which = f"its argument {names}" if names else "an argument"
        text = f"It changes {which} in place. Work on a copy."
        found.append(Cause("changes an argument", text))
    return found


def _why_it_fails(exam: Exam, blame_values: bool) -> list[Cause]:
    if stop := exam.trial.stop:
        return [Cause(stop.label, str(stop))]
    paper, crash, rejected = exam.paper, [], False
    if first := _first_crash(exam):
        raised = first[1].raised
        crash = [errors.explain(raised, exam.runner, exam.veiled or first[0].hidden)]
        rejected = raised.kind == "TypeError" and raised.line is None
    is_function = paper.function in paper.assignment.parameters and _span(exam)
    rejected &= bool(first and first[0].case)
    if is_function and (
        cause := errors.wrong_signature(paper.function, exam.runner, paper.assignment, rejected)
    ):
        return [cause]
    if not blame_values:
        start, end = _span(exam) or (0, 0)
        return crash if start <= (_line(exam) or start) <= end else []
    if all(each.hidden or not each.case for each in exam.failed.values()):
        return crash or ([ONLY_PUBLIC] if exam.placeholder else _told_by_checks(exam))
    if exam.trial.draws is False and not crash:
        return [NO_DRAWS]
    return diagnose(exam.public_outcomes, paper.suspects, _told_by_checks(exam), crash)


def _told_by_checks(exam: Exam) -> list[Cause]:
    told = [each.error.cause for each in exam.failed.values() if isinstance(each.error, Mismatch)]
    return [Cause(text.split(":")[0].rstrip("."), text) for text in told if text][:1]


def _first_crash(exam: Exam) -> tuple[Failed, StudentError] | None:
    failed = exam.failed.values()
    return next(
        ((each, each.error) for each in failed if isinstance(each.error, StudentError)), None
    )


def _span(exam: Exam) -> tuple[int, int] | None:
    """None for a part that is no name in the code."""
    found = exam.runner.program.functions.get(exam.paper.function)
    return found.span if found else None


def _line(exam: Exam) -> int | None:
    first = _first_crash(exam)
    return errors.line_of(first[1].raised, exam.runner) if first else None


def _observed(exam: Exam, failed: Failed) -> str:
    error, is_secret = failed.error, failed.hidden or exam.veiled
    if isinstance(error, Stopped):
        return str(error)
    if isinstance(error, StudentError):
        if is_secret:
            return "It raises an exception."
        return errors.explain(error.raised, exam.runner, veiled=False).text
    if failed.hidden:
        return (
            "It holds on the public cases, but not on other inputs." if failed.case else "It fails."
        )
    if exam.veiled:
        return "This fails even with right answers from the functions that it calls."
    if isinstance(error, UNFORESEEN):
        return "The result does not have the form that the handout asks for."
    return str(error)[: 400 if failed.case else 1500] or "This does not hold."


def _behaviour(exam: Exam) -> str:
    """Equal for functions that fail the same checks and give the same rounded answers."""
    seen: list[Any] = list(exam.failed)
    seen += [str(each.error) for each in exam.failed.values() if not each.case and not each.hidden]
    for case, got in exam.public_outcomes.items():
        for key in parts(case.answers[0]).keys() - set(case.loose):
            if isinstance(value := part(got, key, case), np.ndarray):
                weights = np.arange(1, value.size + 1)
                summary = np.abs(value).ravel() @ weights if size(value) > 1e-9 else 0
                seen.append(f"{case.name} {key} {value.shape} {summary:.4g}")
    return hashlib.sha256(repr(sorted(seen)).encode()).hexdigest()[:12]
