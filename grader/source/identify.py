"""Which assignment a file answers, and which of a student's files is the answer."""

import re
from collections.abc import Iterable

from grader.core.course import Assignment
from grader.core.errors import NotASubmission, UserError
from grader.core.record import Submission
from grader.source.cells import Cell, read_cells
from grader.source.program import FILENAME, Program, read_program


def _mentioned(cells: list[Cell], assignment: Assignment) -> set[str]:
    """The assignment's functions that the text seems to define, valid Python or not."""
    names = "|".join(assignment.settings.functions)
    pattern = re.compile(rf"^[ \t]*def +({names})\b|^({names}) *=", re.MULTILINE)
    return {"".join(found) for cell in cells for found in pattern.findall(cell.text)}


def identify(stem: str, cells: list[Cell], assignments: Iterable[Assignment]) -> Assignment:
    """The assignment whose functions the file holds. Its name settles a doubt."""
    found = {each: _mentioned(cells, each) for each in assignments}
    named = [each for each in found if each.name in stem]
    candidates = [
        each
        for each, names in found.items()
        if names and not any(names < others for others in found.values())
    ]
    best = [each for each in candidates if each in named] or candidates or named
    if len(best) == 1:
        return best[0]
    if not best:
        raise NotASubmission("It defines no function of any assignment. See `grader list`.")
    options = " or ".join(each.name for each in best)
    raise UserError(f"This could be {options}. Say which with --assignment.")


def read_answer(
    submission: Submission, assignment: Assignment, filename: str = FILENAME
) -> tuple[str, Program]:
    """The file that attempts the most functions. A tie between different code is ambiguous."""
    programs, problems = {}, []
    for name, data in sorted(submission.files.items()):
        try:
            programs[name] = _read(read_cells(data), assignment, filename)
        except NotASubmission as error:
            problems.append(f"{name}: {error}")
    if not programs:
        raise NotASubmission(" ".join(problems[:3]) or "There is no script or notebook.")
    most = max(map(_effort, programs.values()))
    best = {name: program for name, program in programs.items() if _effort(program) == most}
    if problems and not most:
        raise NotASubmission(" ".join([*problems[:3], f"{min(best)} attempts nothing."]))
    if len(best) > 1 and most and len(set(map(_code, best.values()))) > 1:
        advice = "Keep only one" + (", or grade them as a class" if len(best) > 2 else "")
        names = " and ".join([*list(best)[:3], *(["others"] if len(best) > 3 else [])])
        raise NotASubmission(f"{names} give different answers. {advice}.")
    name, program = next(iter(best.items()))
    if others := [other for other in submission.files if other != name]:
        program.notes.append(f"Graded {name}, and not {', '.join(others[:5])}.")
    return name, program


def _read(cells: list[Cell], assignment: Assignment, filename: str) -> Program:
    program, graded = read_program(cells, assignment, filename), assignment.settings.functions
    if len(program.functions) < len(graded):
        own = _mentioned(cells, assignment) | set(program.functions)
        found = {other.name: _mentioned(cells, other) for other in assignment.siblings}
        if others := [name for name in sorted(found) if own < found[name]]:
            other = max(others, key=lambda name: len(found[name]))
            raise NotASubmission(f"It answers {other}, not {assignment.name}.")
        if not own:
            raise NotASubmission(f"It defines none of {', '.join(graded)}.")
    return program


def _effort(program: Program) -> int:
    return len({*program.attempted(), *program.invalid} - set(program.others))


def _code(program: Program) -> frozenset[str]:
    spans = (each.span for each in program.functions.values())
    return frozenset("\n".join(program.listing.lines[first - 1 : last]) for first, last in spans)
