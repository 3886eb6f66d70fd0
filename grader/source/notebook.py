"""A submission to an imported notebook: its cells in order, with the places of the tests.

As in a kernel, every cell runs, and one that raises or is not valid Python stops there.
"""

import ast
import builtins
import collections
import copy
import functools
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from types import CodeType

from grader.core.course import SHOWS, Assignment
from grader.core.errors import NotASubmission
from grader.core.messages import msg
from grader.core.outline import Outline, OutlineCell
from grader.core.record import Listing
from grader.source import guards
from grader.source.cells import Cell
from grader.source.modules import module_name
from grader.source.names import DEFINITIONS, IMPORTS, bound_name
from grader.source.program import GIVEN, Definition, Program, Step
from grader.source.syntax import Invalid, Parser, explain

# How a script marks its cells. The solution's has the number of each in the outline.
CELL_MARK = re.compile(r"(?m)^# ?(?:%%|In\[[ \d]*\]:)(?: (outline \d+))?.*\n?")
OTTER_CHECK = re.compile(r"""(?m)^[ \t]*\w+\.check\((?:"[^"\n]*", )?["']([^"'\n]+)["']\)[ \t]*$""")
# A file is the notebook if it has this share of its cells.
RECOGNISED = 0.4
SETUP = "__prepare__('__main__', [], {})"
FEEDBACK = re.compile(r"(?m)^(import grader|\w+\.check_all\(\)|grader\.(check|export)\(.*\))$")


@dataclass(frozen=True)
class Block:
    """One cell, ready to run. `before` counts the listing's lines above it, and its nodes do not."""

    body: list[ast.stmt]
    code: CodeType | None
    invalid: Invalid | None = None
    before: int | None = None

    @functools.cached_property
    def words(self) -> frozenset[str]:
        """Every name that it may use."""
        return frozenset(_names_in(self.code) if self.code else ())

    def placed(self, filename: str, before: int) -> "Block":
        own = Block(
            self.body, self.code and _moved(self.code, filename, before), self.invalid, before
        )
        vars(own)["words"] = self.words
        return own

    def without_work(self) -> "Block":
        """What is left to run of a cell that hit a limit: all but its calls and loops."""
        work = (ast.Call, ast.For, ast.While, ast.comprehension, ast.BinOp)
        body = [
            node
            for node in self.body
            if isinstance(node, DEFINITIONS) or not any(isinstance(n, work) for n in ast.walk(node))
        ]
        rest = Block(body, _compile(body))
        return (
            rest
            if not self.code or self.before is None
            else rest.placed(self.code.co_filename, self.before)
        )


@dataclass
class NotebookProgram(Program):
    # A number stands for the test cell at that place in the outline.
    order: list[Block | int] = field(default_factory=list)
    # How many of its cells differ from the released ones.
    answered: int = 0

    @property
    def blocks(self) -> list[Block]:
        return [each for each in self.order if isinstance(each, Block)]

    @functools.cached_property
    def statements(self) -> list[ast.stmt]:
        """Those that define a name which nothing else sets, so that its meaning is the same throughout."""
        found = [
            (name, node, cell.before)
            for cell in self.blocks
            for node in cell.body
            for name in _set_by(node)
        ]
        counts = collections.Counter(name for name, _, _ in found)
        return [
            ast.increment_lineno(copy.deepcopy(node), before)
            for name, node, before in found
            if counts[name] == 1 and before is not None
            if isinstance(node, DEFINITIONS) or (name in self.functions and len(_set_by(node)) == 1)
        ]

    def followed_by(self, texts: dict[int, str]) -> "NotebookProgram":
        """With more code after the cells that hold these lines."""
        order, left = list[Block | int](), dict(texts)
        for each in reversed(self.order):
            if isinstance(each, Block) and each.before is not None:
                order += [block(left.pop(n)) for n in sorted(left, reverse=True) if n > each.before]
            order.append(each)
        return replace(self, order=order[::-1])


def _set_by(node: ast.stmt) -> list[str]:
    if isinstance(node, DEFINITIONS):
        return [node.name]
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return [each.id for each in names if isinstance(each.ctx, ast.Store)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names_in(each)


def _moved(code: CodeType, filename: str, lines: int) -> CodeType:
    inner = (_moved(c, filename, lines) if isinstance(c, CodeType) else c for c in code.co_consts)
    first = code.co_firstlineno + lines
    return code.replace(co_filename=filename, co_firstlineno=first, co_consts=tuple(inner))


def _compile(body: list[ast.stmt]) -> CodeType:
    with warnings.catch_warnings(action="ignore"):
        return compile(ast.Module(body, []), GIVEN, "exec", dont_inherit=True)


def parse_cell(text: str) -> tuple[list[ast.stmt], Invalid | None]:
    """Notebook commands are skipped, except those that make or run a file."""
    if written := re.match(r"\s*%%(?:write)?file +(-a +)?(\S+) *\n", text):
        mode = "a" if written[1] else "w"
        text = f"with open({written[2]!r}, {mode!r}) as _: _.write({text[written.end() :]!r})"
    text = re.sub(r"(?m)^%run +(?:-i +)?(\S+\.py) *$", r'exec(open("\1", "rb").read())', text)
    parser = Parser()
    with warnings.catch_warnings(action="ignore"):
        body = parser.parse(text.split("\n"), 0)
    return body, next(iter(parser.invalid), None)


@functools.lru_cache(maxsize=512)
def block(text: str, inert: frozenset[str] = frozenset()) -> Block:
    """Most cells are the same for the whole class, so they are compiled once.

    The `inert` libraries are stand-ins, and a statement that needs more of them is skipped.
    """
    body, invalid = parse_cell(text)
    if invalid is None:
        try:
            kept = [node for node in body if _starred(node) not in inert - {"pylab"}]
            return Block(body, _compile([*map(guards.guard, kept)] if inert else body))
        except (SyntaxError, RecursionError) as error:
            line = getattr(error, "lineno", None) or 1
            reason = (
                explain(error) if isinstance(error, SyntaxError) else msg("it is nested too deeply")
            )
            invalid = Invalid(None, (line, line), line, reason)
    return Block([], None, invalid)


def _starred(node: ast.stmt) -> str | None:
    """The package of a `from ... import *`."""
    is_star = isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
    return packages_of(node).pop() if is_star else None


def packages_of(node: ast.stmt) -> set[str]:
    """What an import statement imports from."""
    if isinstance(node, ast.ImportFrom):
        return {(node.module or "").partition(".")[0]}
    names = node.names if isinstance(node, ast.Import) else []
    return {each.name.partition(".")[0] for each in names}


def recognised(cells: list[Cell], outline: Outline) -> float:
    """The share of the outline's cells that a file has."""
    return len(_places(_as_cells(cells), outline)) / len(outline.cells)


def notebook_candidates(
    files: dict[str, list[Cell]],
    unread: list[str],
    assignment: Assignment,
    outline: Outline,
    filename: str,
) -> dict[str, Program]:
    """The files that are this notebook, or else that set its names. A blank one counts last.

    `unread` says what is wrong with other files, any of which may be the real answer.
    """
    shares = {name: recognised(cells, outline) for name, cells in files.items()}
    least = max(RECOGNISED, 0.8 * max(shares.values()))
    names = [name for name in files if shares[name] >= least]
    scripts = {module_name(n): cells[0].text for n, cells in files.items() if n.endswith(".py")}
    programs = {
        name: read_notebook(files[name], assignment, outline, filename, scripts if names else {})
        for name in names or files
    }
    is_answer = {
        name: bool(each.answered if names else each.functions) for name, each in programs.items()
    }
    chosen = [name for name in programs if is_answer[name]] or names[:1]
    if unread and not any(is_answer.values()):
        raise NotASubmission(" ".join(unread[:3]))
    if not chosen:
        raise NotASubmission(
            msg(
                "It is not the notebook of {name}, and has none of its answers.",
                name=assignment.name,
            )
        )
    distinct = {tuple(programs[name].listing.lines): name for name in reversed(chosen)}
    return {name: programs[name] for name in sorted(distinct.values())}


def read_notebook(
    cells: list[Cell],
    assignment: Assignment,
    outline: Outline,
    filename: str,
    scripts: dict[str, str],
) -> NotebookProgram:
    """`scripts` are the modules that the student handed in beside it."""
    program = NotebookProgram(Listing([], {}), filename)
    # Each cell's text and the lines above it, or the place of a test cell.
    order: list[tuple[str, int | None] | int] = []
    cells = _as_cells(cells)
    places = _places(cells, outline)
    missing, found = _missing(places, outline, len(cells)), {at: p for p, at in places.items()}
    for at, cell in enumerate([*cells, Cell("")]):
        for place in missing.get(at, []):
            given = outline.cells[place]
            order.append(place if given.kind == "test" else (given.text, None))
        own = outline.cells[found[at]] if at in found else OutlineCell("given", "")
        is_code = cell.is_code or own.kind == "answer"
        runs = is_code and (own.kind not in ("locked", "test") or bool(own.question))
        text, before = FEEDBACK.sub("", OTTER_CHECK.sub("", cell.text)), len(program.listing.lines)
        if runs and text.strip():
            order.append((text, before))
        if cell.text and (cell.number is None or (runs and text.strip())):
            program.listing.lines.extend(cell.text.removesuffix("\n").split("\n"))
            program.listing.cells.update({before + 1: cell.number} if cell.number else {})
        program.answered += runs and cell.text.split() != own.text.split()
        if own.kind in ("locked", "test"):
            order.append(found[at] if own.kind == "test" else (own.text, None))
    program.order = list(
        _compiled(order, frozenset(SHOWS).difference(assignment.packages), filename)
    )
    imported = {p for each in program.blocks for node in each.body for p in packages_of(node)}
    # As in nbgrader, a file that the instructor gave replaces the student's copy.
    own_modules = {
        name: text for name, text in scripts.items() if f"{name}.py" not in assignment.data
    }
    modules = {n: text for n, text in (own_modules | assignment.modules).items() if n in imported}
    for text in [SETUP, *(f"__provide__({name!r}, {text!r})" for name, text in modules.items())]:
        program.steps.append(Step(_compile(ast.parse(text).body), 0, set(), text != SETUP))
    for each in program.blocks:
        _describe(each, program, assignment.settings.functions)
    return program


def _compiled(
    order: list[tuple[str, int | None] | int], inert: frozenset[str], filename: str
) -> Iterator[Block | int]:
    stand_ins: set[str] = set()
    for each in order:
        if isinstance(each, int):
            yield each
            continue
        text, before = each
        made = block(text)
        imports = [n for n in made.body if isinstance(n, IMPORTS) and packages_of(n) & inert]
        stand_ins.update(bound_name(alias) for node in imports for alias in node.names)
        for package in filter(None, map(_starred, imports)):
            # A stand-in has no list of names, so it offers any that is called but never defined.
            cells = (block(other[0]).body for other in order if not isinstance(other, int))
            nodes = [node for body in cells for top in body for node in ast.walk(top)]
            called = {
                n.func.id for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)
            }
            unset = sorted(
                called - {n.name for n in nodes if isinstance(n, DEFINITIONS)} - {*dir(builtins)}
            )
            yield block(
                f"import {package} as _\nfor __ in {unset}: vars().setdefault(__, getattr(_, __, None))"
            )
        if imports or "*" in stand_ins or stand_ins & made.words:
            made = block(text, inert)
        yield made if before is None else made.placed(filename, before)


def _describe(cell: Block, program: NotebookProgram, graded: list[str]) -> None:
    """Note where a cell of the student's sets graded names, or is not valid Python."""
    if (before := cell.before) is None:
        return
    if cell.invalid:
        place = program.listing.place(before + cell.invalid.line)
        program.notes.append(
            msg(
                "A cell is not valid Python ({place}): {reason}.",
                place=place,
                reason=cell.invalid.reason,
            )
        )
    for node in cell.body:
        name = (
            getattr(node.targets[0], "id", "")
            if isinstance(node, ast.Assign)
            else getattr(node, "name", "")
        )
        if name in graded:
            span = (before + node.lineno, before + (node.end_lineno or node.lineno))
            parameters = (
                [a.arg for a in node.args.args] if isinstance(node, ast.FunctionDef) else []
            )
            program.functions[name] = Definition(span, False, parameters, set())


def as_script(outline: Outline, texts: list[str]) -> str:
    """One text for each cell of the outline, as a script that `read_notebook` takes apart again."""
    pieces = []
    for place, (cell, text) in enumerate(zip(outline.cells, texts, strict=True)):
        if cell.kind not in ("text", "test"):
            text = CELL_MARK.sub("", text)
            try:
                with warnings.catch_warnings(action="ignore"):
                    compile(text, GIVEN, "exec", dont_inherit=True)
            except SyntaxError:
                body, invalid = parse_cell(text)
                commented = textwrap.indent(text, "# ")
                text = commented if invalid else ast.unparse(ast.Module(body, []))
        if cell.kind != "text":
            pieces.append(f"# %% outline {place}\n{'' if cell.kind == 'test' else text}".rstrip())
    return "\n\n".join(pieces) + "\n"


def _as_cells(cells: list[Cell]) -> list[Cell]:
    """A script is cut at its cell marks."""
    if len(cells) != 1 or cells[0].number is not None:
        return cells
    text = cells[0].text
    marks = list(CELL_MARK.finditer(text))
    starts = [0, *(mark.start() for mark in marks), len(text)]
    labels = [(), *((mark[1],) if mark[1] else () for mark in marks)]
    pieces = zip(starts, starts[1:], labels)
    return [Cell(text[start:end], labels=label) for start, end, label in pieces if start < end]


def _places(cells: list[Cell], outline: Outline) -> dict[int, int]:
    """For each cell of the outline that the student has, which of their cells it is.

    Of two copies the last counts, as in nbgrader. Cells that lost their ids are known by their text.
    """
    by_label = {label: at for at, cell in enumerate(cells) for label in cell.labels}
    checks = {name: at for at, cell in enumerate(cells) for name in OTTER_CHECK.findall(cell.text)}
    places: dict[int, int] = {}
    taken: set[int] = set()
    for place, cell in enumerate(outline.cells):
        known = [by_label.get(label) for label in (*cell.labels, f"outline {place}")]
        for at in [checks.get(cell.question), *known]:
            if at is not None and at not in taken:
                places[place] = at
                taken.add(at)
                break
    by_text: dict[str, list[int]] = {}
    for at, each in enumerate(cells):
        if at not in taken:
            by_text.setdefault(_squeezed(CELL_MARK.sub("", each.text)), []).append(at)
    texts = [_squeezed(cell.text) for cell in outline.cells] if by_text else []
    for place, text in enumerate(texts):
        # Which of several equal cells is which cannot be told.
        if place not in places and text and text in by_text and texts.count(text) == 1:
            places[place] = by_text[text][-1]
    return places


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _missing(places: dict[int, int], outline: Outline, end: int) -> dict[int, list[int]]:
    """Tests and locked cells that the student lacks, by the cell before which each belongs.

    A file with only the answers in it gets the other given cells too.
    """
    kinds = [cell.kind for cell in outline.cells]
    restored = {"test", "locked"} if places else {"test", "locked", "given"}
    first = min((at for at, kind in enumerate(kinds) if kind in ("answer", "test")), default=0)
    missing: dict[int, list[int]] = {}
    following = end
    for place in reversed(range(len(kinds))):
        following = places.get(place, following)
        if place not in places and kinds[place] in restored:
            earlier = [at for other, at in places.items() if other < place]
            at = max(earlier, default=-1) + 1 if place < first else following
            missing.setdefault(at, []).insert(0, place)
    return missing
