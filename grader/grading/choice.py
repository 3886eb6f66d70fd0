"""Choosing among a student's files by what they earn."""

from collections.abc import Callable
from dataclasses import replace

from grader.core.course import Assignment
from grader.core.errors import NotASubmission
from grader.core.messages import join, msg
from grader.core.record import FunctionResult, Submission
from grader.diagnosis.outside import outside_cause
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
            advice = (
                msg("Keep only one, or grade them as a class.")
                if others[1:]
                else msg("Keep only one.")
            )
            raise NotASubmission(
                msg(
                    "{name} and {other} give different answers. {advice}",
                    name=name,
                    other=other,
                    advice=advice,
                )
            )
    _name_outside_causes(program, functions, grade)
    return name, program, functions


def _name_outside_causes(
    program: Program, functions: Functions, grade: Callable[[Program], Functions]
) -> None:
    """A later change is blamed only if the function does better without it. The score stays."""
    suspects = {
        name: found.outside
        for name, found in program.functions.items()
        if name in functions and functions[name].status == "wrong"
    }
    changes = (each for found in suspects.values() for each in found if each.is_changed)
    unchanged = functions
    if lines := {line for each in changes for line in each.lines}:
        steps = [step for step in program.steps if step.line not in lines]
        unchanged = grade(replace(program, steps=steps, notes=[]))
    for name, found in suspects.items():
        result = functions[name]
        for each in reversed(found):
            if not each.is_changed or unchanged[name].score > result.score:
                cause = outside_cause(each, program.listing)
                result.diagnosis = join(" ", [cause.text, result.diagnosis])
                result.causes.insert(0, cause.label)
                result.behaviour = None


def _total(functions: Functions) -> float:
    return round(sum(each.score for each in functions.values()), 4)
