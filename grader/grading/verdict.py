"""From an exam to what the student is told. Nothing that a worker said in secret gets through."""

import hashlib
from typing import Any

import numpy as np

from grader.checks.asserts import Mismatch
from grader.checks.trial import UNFORESEEN, StudentError
from grader.core.compare import part, parts, size
from grader.core.messages import cut, join, msg
from grader.core.record import Failure, FunctionResult, Listing
from grader.diagnosis import errors
from grader.diagnosis.diagnose import Evidence, diagnose
from grader.diagnosis.example import smallest_failure
from grader.diagnosis.finding import Cause
from grader.diagnosis.outside import outside_cause
from grader.grading.exam import Exam, Failed, Paper
from grader.source.program import Program
from grader.worker.channel import Stopped

NEAR_THE_LIMIT = 0.5
CHANGED = Failure(
    "arguments",
    msg("It leaves its arguments unchanged."),
    msg("This costs a quarter of its score."),
)


def unanswered(paper: Paper, program: Program) -> FunctionResult:
    result = FunctionResult(0.0, paper.max_score, "not attempted", None)
    if invalid := program.invalid.get(paper.function):
        result.status, result.span, result.line = "syntax error", invalid.span, invalid.line
        result.lines = [invalid.line]
        result.diagnosis = msg(
            "Syntax error at {place}: {reason}.",
            place=program.listing.place(invalid.line),
            reason=invalid.reason,
        )
    elif stub := program.functions.get(paper.function):
        result.span = stub.span
    else:
        result.status, result.diagnosis = "missing", program.why_missing(paper.function)
    if result.diagnosis:
        result.causes, result.sentences = [result.status], [result.diagnosis]
    return result


def time_note(exam: Exam) -> str | None:
    """For a student's own check only, since what staff store must not depend on the clock."""
    if exam.time_share < NEAR_THE_LIMIT or exam.trial.stop:
        return None
    return msg(
        "`{function}` is near its time limit: it used {time_share:.0%} of it. Make it faster, or it may time out on a slower machine.",
        function=exam.paper.function,
        time_share=exam.time_share,
    )


def verdict(exam: Exam, causes: list[Cause]) -> FunctionResult:
    listing, proof = exam.runner.program.listing, exam.proof
    labels = {cause.label: cause.text for cause in causes if not cause.is_symptom}
    marked = {line for cause in causes for line in cause.lines} or {_line(exam) or 0}
    return FunctionResult(
        exam.score,
        exam.paper.max_score,
        "correct" if exam.is_right else "wrong",
        join(" ", (_told(cause, listing) for cause in causes)) or None,
        causes=list(labels),
        sentences=list(labels.values()),
        follows=proof.follows,
        failures=failures(exam),
        span=span_of(exam),
        line=_line(exam),
        lines=sorted(filter(None, marked)),
        example=None
        if proof.is_repair or exam.veiled
        else smallest_failure(exam.public_outcomes if exam.failed else {}),
        repair=proof.diff,
        kept=proof.kept if exam.score > exam.earned else None,
        printed=exam.printed,
        behaviour=None if exam.is_right or labels else _behaviour(exam),
    )


def _told(cause: Cause, listing: Listing) -> str:
    places = join(" and ", map(listing.place, sorted(cause.lines)))
    return join(" ", [cause.text, places and msg("Look at {places}.", places=places)])


def failures(exam: Exam) -> list[Failure]:
    found = [
        Failure(
            check,
            msg(each.sentence),
            _observed(exam, each),
            each.case.name if each.case and not each.hidden else None,
        )
        for check, each in exam.failed.items()
    ]
    return [*found, CHANGED] if exam.changed else found


def causes(exam: Exam, blame_values: bool = True) -> list[Cause]:
    """Without `blame_values`, a wrong helper may be behind the numbers, so they are not read."""
    paper, program, proof = exam.paper, exam.runner.program, exam.proof
    evidence = Evidence(change=errors.changed(exam.changed), proved=proof.causes)
    if not exam.failed:
        return diagnose(evidence)
    if found := program.functions.get(paper.function):
        read = (each for each in found.outside if not each.is_changed)
        evidence.outside = [outside_cause(each, program.listing) for each in read]
    if stop := exam.trial.stop:
        evidence.stop = Cause(stop.label, str(stop))
    rejected = False
    if first := _first_crash(exam):
        raised = first[1].raised
        start, end = span_of(exam) or (0, 0)
        if blame_values or start <= (_line(exam) or start) <= end:
            evidence.crash = errors.explain(raised, exam.runner, exam.veiled or first[0].hidden)
        rejected = raised.kind == "TypeError" and raised.line is None and bool(first[0].case)
    if paper.function in paper.assignment.parameters and span_of(exam):
        evidence.signature = errors.wrong_signature(
            paper.function, exam.runner, paper.assignment, rejected
        )
    if blame_values:
        evidence.told, evidence.is_placeholder = _told_by_checks(exam), bool(exam.placeholder)
        evidence.suspects, evidence.first_wrong = paper.suspects, proof.first_wrong
        evidence.ignores_rng = exam.trial.draws is False
        if any(each.case and not each.hidden for each in exam.failed.values()):
            evidence.outcomes = exam.public_outcomes
    return diagnose(evidence)


def _told_by_checks(exam: Exam) -> list[Cause]:
    told = [each.error.cause for each in exam.failed.values() if isinstance(each.error, Mismatch)]
    return [Cause(text.split(":")[0].rstrip("."), text) for text in told if text][:1]


def _first_crash(exam: Exam) -> tuple[Failed, StudentError] | None:
    failed = exam.failed.values()
    return next(
        ((each, each.error) for each in failed if isinstance(each.error, StudentError)), None
    )


def span_of(exam: Exam) -> tuple[int, int] | None:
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
            return msg("It raises an exception.")
        return errors.explain(error.raised, exam.runner, veiled=False).text
    if failed.hidden:
        return (
            msg("It holds on the public cases, but not on other inputs.")
            if failed.case
            else msg("It fails.")
        )
    if exam.veiled:
        return msg("This fails even with right answers from the functions that it calls.")
    if isinstance(error, UNFORESEEN):
        return msg("The result does not have the form that the handout asks for.")
    # A check's `assert` has its author's words. pytest's explanation has the student's values.
    return (cut(msg(str(error)), 400) if failed.case else str(error)[:1500]) or msg(
        "This does not hold."
    )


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
