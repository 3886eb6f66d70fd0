"""Choosing among a student's files by what they earn."""

from collections.abc import Callable

from grader.core.course import Assignment
from grader.core.errors import NotASubmission
from grader.core.record import FunctionResult, Submission
from grader.diagnosis.outside import outside_causes
from grader.source.identify import effort, read_candidates
from grader.source.program import Program

Functions = dict[str, FunctionResult]


def grade_answer(
    submission: Submission, assignment: Assignment, grade: Callable[[Program], Functions]
) -> tuple[str, Program, Functions]:
    """The file that counts, and its results. It is refused where another would change the grade.

    A file that attempts less is an earlier draft, unless it does better on some function.
    """
    (name, program), *others = read_candidates(submission, assignment).items()
    functions = grade(program)
    for other, rival in others:
        results = grade(rival)
        if effort(rival) == effort(program):
            differs = _total(results) != _total(functions)
        else:
            differs = any(each.score > functions[key].score for key, each in results.items())
        if differs:
            advice = "Keep only one" + (", or grade them as a class" if len(others) > 1 else "")
            raise NotASubmission(f"{name} and {other} give different answers. {advice}.")
    for key, result in functions.items():
        if result.status == "wrong":
            for cause in reversed(outside_causes(program, key)):
                result.diagnosis = f"{cause.text} {result.diagnosis or ''}".strip()
                result.causes.insert(0, cause.label)
                result.behaviour = None
    return name, program, functions


def _total(functions: Functions) -> float:
    return round(sum(each.score for each in functions.values()), 4)
