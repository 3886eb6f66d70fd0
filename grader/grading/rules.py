"""What breaking a declared rule costs: all of the function's points."""

from grader.core.course import Assignment
from grader.core.messages import join, msg
from grader.core.record import Failure, FunctionResult
from grader.source.program import Program
from grader.source.rules import Breach, breaches

MAX_NAMED = 3


def enforce(program: Program, assignment: Assignment, results: dict[str, FunctionResult]) -> None:
    for name, found in breaches(program, assignment).items():
        if name in results and name in program.attempted():
            result = results[name]
            text = join(" ", (sentence(program, each) for each in found[:MAX_NAMED]))
            result.failures.insert(
                0, Failure("rules", msg("It keeps to the assignment's rules."), text)
            )
            result.diagnosis = join(" ", [text, result.diagnosis]) if result.causes else text
            result.causes.insert(0, "breaks a rule")
            result.status, result.score, result.behaviour = "wrong", 0.0, None
            result.sentences.insert(0, "It breaks a rule of the assignment.")
            result.line, result.kept = found[0].line, None
            result.lines = sorted({*result.lines, *(each.line for each in found[:MAX_NAMED])})


def sentence(program: Program, breach: Breach) -> str:
    place = program.listing.place(breach.line)
    if breach.name is None:
        return msg(
            "It has a loop at {place}, and this function has to do without loops.", place=place
        )
    return msg(
        "It uses `{name}` at {place}, which this function has to do without.",
        name=breach.name,
        place=place,
    )
