"""Find code in public files that computes a graded function, whatever its variables are called.

Each formula in those files is tried on the function's cases, with the arguments in every order.
Only formulas made of NumPy's arithmetic and of what the staff's own methods call are ever run.
"""

import ast
import contextlib
import copy
import functools
import itertools
import math
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from grader.authoring import variants
from grader.core.cases import Case
from grader.core.compare import part, parts, same
from grader.core.course import ENGINE, Assignment
from grader.grading.reference import as_plain

# One operation, such as a call of `pinv`, is common knowledge and gives nothing away.
MIN_OPERATIONS, MAX_VARIABLES, MAX_NODES = 2, 4, 150
# How many of the assignments above a formula are written into it.
MAX_INLINED = 5
GIVEN: dict[str, Any] = {"np": np, "math": math}
GIVEN |= {each.__name__: each for each in (abs, float, int, len, max, min, range, sum, zip)}
ARITHMETIC = {name for name, each in vars(np).items() if isinstance(each, np.ufunc)}
ARITHMETIC |= {*np.linalg.__all__, "linalg", "T", "shape", "size", "sum", "mean", "min", "max"}
# Staff code may use these too, but they do more than compute.
EFFECTS = re.compile(r"_|save|load|dump|tofile|from|set|memmap|random|test|write|open")
OPERATIONS = (ast.BinOp, ast.Call, ast.Compare)


@dataclass(frozen=True)
class Formula:
    path: Path
    line: int
    variables: int
    attributes: frozenset[str]
    compute: Callable[..., Any]


def public_files(assignment: Assignment) -> list[Path]:
    """What students can read: the course's public folders, and the engine."""
    course = assignment.public.parent
    engine = [path for path in ENGINE.rglob("*.py") if b"numpy" in path.read_bytes()]
    return sorted({*course.rglob("*.py"), *course.rglob("*.md"), *engine})


def pasteable(assignment: Assignment, cases: list[Case]) -> Iterator[tuple[str, Formula]]:
    """The graded functions that a public formula computes, each with that formula."""
    staff = "\n".join([variants.solution(assignment), *variants.methods(assignment).values()])
    used = {name for name in re.findall(r"\.(\w+)", staff) if not EFFECTS.match(name)}
    formulas = [
        each
        for path in public_files(assignment)
        for each in _formulas(path)
        if each.attributes <= used | (ARITHMETIC - {"test"})
    ]
    for function in dict.fromkeys(case.function for case in cases):
        own = [case for case in cases if case.function == function]
        general = [case for case in own if case.group == own[0].group]
        with np.errstate(all="ignore"):
            found = [list(_sources(key, general, formulas)) for key in parts(own[0].answers[0])]
        # A dict counts when all its entries do: any public file may take a mean.
        if all(found):
            places = {(each.path, each.line): each for each in itertools.chain(*found)}
            yield from ((function, each) for each in places.values())


def _sources(key: str, cases: list[Case], formulas: list[Formula]) -> Iterator[Formula]:
    values = [[each for arg in case.args for each in parts(arg).values()] for case in cases]
    for each in itertools.chain(*values):
        if isinstance(each, np.ndarray):
            each.flags.writeable = False
    usable = [at for at, each in enumerate(values[0]) if not isinstance(each, np.random.Generator)]
    for formula in formulas:
        for order in itertools.permutations(usable, formula.variables):
            steps = [0, 1, 2]
            with contextlib.suppress(Exception):
                for case, args in zip(cases, values):
                    result = formula.compute(*(args[at] for at in order))
                    spare = [args[at] for at in usable if at not in order]
                    endings = _endings(result, spare)
                    steps = [at for at in steps if _is_answer(endings[at], key, case)]
                    if not steps:
                        break
                else:
                    yield formula
                    break


def _endings(result: Any, spare: list[Any]) -> list[Any]:
    """The result, and for a matrix what one obvious last step makes of it and the one vector left."""
    if np.ndim(result) == 2 and len(spare) == 1 and np.shape(spare[0]) == result.shape[1:]:
        image = result @ spare[0]
        return [result, image, spare[0] - image if len(image) == len(spare[0]) else None]
    return [result, None, None]


def _is_answer(value: Any, key: str, case: Case) -> bool:
    if isinstance(value, dict):
        value = value.get(key)
    want = part(case.answers[0], key, case)
    if value is None or np.shape(value) != np.shape(want):
        return False
    return same(part({key: as_plain(value)}, key, case), want)


@functools.cache
def _formulas(path: Path) -> list[Formula]:
    found: dict[str, Formula | None] = {}
    for first_line, tree in _trees(path):
        for line, node in _candidates(tree):
            # Not every expression is still Python once other lines are written into it.
            with contextlib.suppress(SyntaxError, ValueError):
                source = ast.unparse(node)
                # `x[0] / x.sum()` gives all the shares away, and not just the first.
                for each in (source, re.sub(r"(?<=[\w\]])\[-?\d\]", "", source)):
                    if each not in found:
                        found[each] = _formula(path, first_line + line, each)
    return [each for each in found.values() if each]


def _trees(path: Path) -> Iterator[tuple[int, ast.Module]]:
    text = path.read_text("utf-8", "replace")
    spans = re.finditer(r"(?s)```\w*\n(.*?)```|`([^`\n]+)`", text) if path.suffix == ".md" else None
    pieces = (
        [(0, text)] if spans is None else [(m.start(m.lastindex or 0), m[1] or m[2]) for m in spans]
    )
    for start, code in pieces:
        with contextlib.suppress(SyntaxError, ValueError, TypeError):
            yield text.count("\n", 0, start), ast.parse(textwrap.dedent(code))


def _candidates(tree: ast.Module) -> Iterator[tuple[int, ast.expr | ast.FunctionDef]]:
    """Every function, and every expression with more and more of the lines above written in."""
    for holder in ast.walk(tree):
        if isinstance(holder, ast.FunctionDef):
            yield holder.lineno, holder
        block = getattr(holder, "body", None)
        above: list[dict[str, ast.expr]] = []
        for statement in block if isinstance(block, list) else []:
            own = [each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.expr)]
            for node in (node for each in own for node in ast.walk(each) if _is_arithmetic(node)):
                expression = node
                yield node.lineno, expression
                for bindings in above[: -MAX_INLINED - 1 : -1]:
                    inner = list(ast.walk(expression))
                    if len(inner) < MAX_NODES and any(
                        getattr(n, "id", "") in bindings for n in inner
                    ):
                        expression = _Inline(bindings).visit(copy.deepcopy(expression))
                        yield node.lineno, expression
            if isinstance(statement, ast.Assign):
                above.append(_bindings(statement.targets[0], statement.value))


def _is_arithmetic(node: ast.AST) -> TypeGuard[ast.expr]:
    match node:
        case ast.Call(ast.Name(name)):
            return name in GIVEN
        case ast.Call(ast.Attribute(attr=name)):
            return name in ARITHMETIC or hasattr(np, name) or hasattr(np.ndarray, name)
    return isinstance(node, ast.BinOp | ast.Dict)


def _bindings(target: ast.expr, value: ast.expr) -> dict[str, ast.expr]:
    if isinstance(target, ast.Name):
        return {target.id: value}
    found: dict[str, ast.expr] = {}
    for at, each in enumerate(getattr(target, "elts", [])):
        is_paired = isinstance(value, ast.Tuple) and at < len(value.elts)
        item = (
            vars(value)["elts"][at]
            if is_paired
            else ast.Subscript(value, ast.Constant(at), ast.Load())
        )
        found |= _bindings(each, item)
    return found


class _Inline(ast.NodeTransformer):
    def __init__(self, bindings: dict[str, ast.expr]):
        self._bindings = bindings

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_read = isinstance(node.ctx, ast.Load)
        return copy.deepcopy(self._bindings.get(node.id, node)) if is_read else node


class _Abstract(ast.NodeTransformer):
    """Turns all that is not arithmetic, such as `x`, `case.X` or `model["mean"]`, into variables."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Name(name) if name in GIVEN:
                return node
            case ast.Attribute(attr=name) if name in ARITHMETIC:
                pass
            case ast.Attribute(attr=name) if any(
                hasattr(each, name) for each in (np, np.ndarray, math)
            ):
                pass
            case ast.Name() | ast.Attribute() | ast.Subscript(slice=ast.Constant(str())):
                return self._variable(node)
            case ast.Call() if not _is_arithmetic(node):
                return self._variable(node)
        return self.generic_visit(node)

    def _variable(self, node: ast.AST) -> ast.Name:
        name = self.variables.setdefault(ast.dump(node), f"v{len(self.variables)}")
        return ast.Name(name, ast.Load())


def _formula(path: Path, line: int, source: str) -> Formula | None:
    node = ast.parse(source).body[0]
    if isinstance(node, ast.FunctionDef):
        names, body = [arg.arg for arg in node.args.args], node.body
    else:
        abstract = _Abstract()
        body = [ast.Return(abstract.visit(vars(node)["value"]))]
        names = list(abstract.variables.values())
    nodes = [each for statement in body for each in ast.walk(statement)]
    if (
        not 0 < len(names) <= MAX_VARIABLES
        or sum(isinstance(each, OPERATIONS) for each in nodes) < MIN_OPERATIONS
        or any(
            isinstance(each, ast.While | ast.Import | ast.ImportFrom | ast.Global) for each in nodes
        )
    ):
        return None
    code = textwrap.indent("\n".join(map(ast.unparse, body)), " ")
    space: dict[str, Any] = {"__builtins__": GIVEN}
    exec(f"def compute({', '.join(names)}):\n{code}", space)
    attributes = frozenset(each.attr for each in nodes if isinstance(each, ast.Attribute))
    return Formula(path, line, len(names), attributes, space["compute"])
