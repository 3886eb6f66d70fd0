"""A submission as the steps that define its graded functions."""

import __future__

import ast
import builtins
import difflib
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType

from grader.core.course import Assignment
from grader.core.errors import NotASubmission
from grader.core.record import Listing
from grader.source import notes
from grader.source.cells import MAX_CODE, Cell
from grader.source.needs import DEFINITIONS, Needs, Rank, Statement, statements
from grader.source.syntax import Invalid, Parser, does_nothing, explain

FILENAME = "<submission>"
MAX_STATEMENTS = 2000


@dataclass(frozen=True)
class Step:
    code: CodeType
    line: int
    binds: set[str]
    # Whether it calls or loops, and so may take long.
    computes: bool


@dataclass(frozen=True)
class Definition:
    span: tuple[int, int]
    is_stub: bool
    # Its parameters, where it is a plain `def`, and the student's own functions that it reaches.
    parameters: list[str]
    uses: set[str]


@dataclass
class Program:
    listing: Listing
    filename: str
    steps: list[Step] = field(default_factory=list)
    functions: dict[str, Definition] = field(default_factory=dict)
    invalid: dict[str, Invalid] = field(default_factory=dict)
    # Functions of other names, where a missing one may be found.
    others: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def attempted(self) -> list[str]:
        return [name for name, found in self.functions.items() if not found.is_stub]

    def why_missing(self, name: str) -> str:
        if close := difflib.get_close_matches(name, self.others, 1, 0.7):
            return f"There is no `{name}`, but there is a `{close[0]}`: check the spelling."
        for number, line in enumerate(self.listing.lines, 1):
            if re.match(rf"\s+def {name}\b", line):
                place = self.listing.place(number)
                return f"`{name}` is indented inside something else ({place}): move it out."
        return f"The file does not define `{name}`."


def read_program(cells: list[Cell], assignment: Assignment, filename: str = FILENAME) -> Program:
    with warnings.catch_warnings(action="ignore"):
        try:
            return _read(cells, assignment, filename)
        except RecursionError:
            raise NotASubmission("Its code is nested too deeply to be read.") from None


def _read(cells: list[Cell], assignment: Assignment, filename: str) -> Program:
    graded, parser = assignment.settings.functions, Parser()
    program = Program(Listing([], {}), filename)
    own: list[Statement] = []
    for cell in filter(_holds_code, cells):
        lines, before = cell.text.removesuffix("\n").split("\n"), len(program.listing.lines)
        own += statements(parser.parse(lines, before), Rank.CODE if cell.is_code else Rank.ASIDE)
        program.listing.lines.extend(lines)
        if cell.number is not None:
            program.listing.cells[before + 1] = cell.number
    if len(own) > MAX_STATEMENTS:
        raise NotASubmission(
            f"It has more than the limit of {MAX_STATEMENTS} top-level statements."
        )

    given = _given(assignment.starter)
    needs = Needs([*given, *own], graded)
    defined = {
        name for each in own if isinstance(each.node, DEFINITIONS) for name in each.names.binds
    }
    needed: set[Statement] = set()
    for name in graded:
        if binders := needs.binders(name):
            uses, chosen = needs.of(name)
            needed |= chosen
            program.functions[name] = _definition(binders, (uses & {*defined, *graded}) - {name})
    for name in sorted(defined):
        copies = [s for s in needs.binders(name) if s in needed and isinstance(s.node, DEFINITIONS)]
        if len(copies) > 1:
            place = program.listing.place(copies[-1].node.lineno)
            program.notes.append(f"`{name}` is defined more than once. The last counts: {place}.")
    for each in [
        *_course_modules(assignment, program.listing),
        *_shadowed_builtins(needed),
        *(each for each in given if each in needed),
    ]:
        _compile(each, program, parser, "<starter>")
    for each in filter(needed.__contains__, own):
        _compile(each, program, parser, filename)

    program.others = sorted(defined - set(graded))
    program.invalid = {each.name: each for each in parser.invalid if each.name}
    expected = {name for each in given for name in each.names.binds}
    unused = [
        each
        for each in own
        if each not in needed
        and not each.names.binds & expected
        and "grader" not in each.names.binds | each.names.calls
    ]
    program.notes += notes.skipped(program.listing, parser, unused)
    return program


def _holds_code(cell: Cell) -> bool:
    """A text cell counts if it is Python through and through: its type was changed by accident."""
    if cell.is_code or len(cell.text) > MAX_CODE // 10:
        return cell.is_code and bool(cell.text.strip())
    if not re.search(r"^(def |class |import |from |@|\w+ *=)", cell.text, re.MULTILINE):
        return False
    parser = Parser()
    parser.parse(cell.text.split("\n"), 0)
    return not parser.invalid


@functools.cache
def _given(starter: str) -> list[Statement]:
    """The starter's imports, constants and helpers, for a student who deleted them."""
    body = [node for node in ast.parse(starter).body if not _is_stub(node)]
    return list(statements(body, Rank.STARTER))


def _course_modules(assignment: Assignment, listing: Listing) -> Iterator[Statement]:
    """Make those importable that the student mentions. The worker cannot read their files."""
    for name, text in assignment.modules.items():
        if any(name in line for line in listing.lines):
            yield from statements(ast.parse(f"__provide__({name!r}, {text!r})").body, Rank.STARTER)


def _shadowed_builtins(needed: set[Statement]) -> Iterator[Statement]:
    """Bind those that the functions call, so that demo code such as `sum = 0` cannot take them."""
    called = {name for each in needed for name in each.names.later_calls}
    for name in sorted({name for each in needed for name in each.names.binds & called}):
        if hasattr(builtins, name):
            yield from statements(ast.parse(f"from builtins import {name}").body, Rank.STARTER)


def _definition(binders: list[Statement], uses: set[str]) -> Definition:
    nodes = [each.node for each in binders]
    last = next((node for node in reversed(nodes) if isinstance(node, DEFINITIONS)), nodes[-1])
    if _is_stub(last):
        last = nodes[-1]
    parameters = [each.arg for each in last.args.args] if isinstance(last, ast.FunctionDef) else []
    return Definition(_span(last), _is_stub(last), parameters, uses)


def _is_stub(node: ast.stmt) -> bool:
    """A function that has only a docstring, `pass`, `...` or `raise NotImplementedError`."""
    return isinstance(node, ast.FunctionDef) and all(
        does_nothing(each)
        or (isinstance(each, ast.Raise) and "NotImplemented" in ast.unparse(each))
        for each in node.body
    )


def _span(node: ast.stmt) -> tuple[int, int]:
    return node.lineno, node.end_lineno or node.lineno


def _compile(statement: Statement, program: Program, parser: Parser, filename: str) -> None:
    node, binds = statement.node, statement.names.binds
    try:
        flags = __future__.annotations.compiler_flag
        code = compile(ast.Module([node], []), filename, "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        name = min(binds, default=None)
        parser.invalid.append(
            Invalid(name, _span(node), error.lineno or node.lineno, explain(error))
        )
        if name in program.functions and program.functions[name].span == _span(node):
            del program.functions[name]
    else:
        computes = bool(statement.names.calls) or isinstance(node, ast.For | ast.While)
        program.steps.append(Step(code, node.lineno, binds, computes))
