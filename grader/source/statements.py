"""A file's top-level statements, each with the names that it uses."""

import ast
import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from grader.source.names import DEFINITIONS, FILES, FUNCTIONS, IMPORTS, Names

LITERALS = (ast.Constant, ast.UnaryOp, ast.BinOp, ast.Tuple, ast.operator, ast.unaryop, ast.Load)
REPEATABLE = {"range", "enumerate", "zip", "len", "tqdm", "arange", "linspace", "logspace"}


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    names: Names
    # An import would not run it: it is under the main guard, or in a cell that became text.
    # It counts only for names that nothing else sets.
    is_aside: bool = False
    # It comes from the starter, and has no line in the student's file.
    is_given: bool = False

    @cached_property
    def is_definition(self) -> bool:
        value = self.node.value if isinstance(self.node, ast.Assign) else None
        return isinstance(self.node, DEFINITIONS) or isinstance(value, ast.Lambda)

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def holds_values(self) -> bool:
        body = self.node.body if isinstance(self.node, ast.ClassDef) else []
        return any(isinstance(each, ast.Assign | ast.AnnAssign) for each in body)

    @property
    def is_loop(self) -> bool:
        loops = (ast.For, ast.While, ast.comprehension)
        return any(isinstance(each, loops) for each in ast.walk(self.node))

    @property
    def is_alias(self) -> bool:
        return isinstance(self.node, ast.Assign) and isinstance(self.node.value, ast.Name)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, IMPORTS)

    @cached_property
    def is_literal(self) -> bool:
        """It gives names to numbers, strings or tuples of them, which nothing can change."""
        value = self.node.value if isinstance(self.node, ast.Assign | ast.AnnAssign) else None
        return value is not None and all(isinstance(each, LITERALS) for each in ast.walk(value))

    @property
    def span(self) -> tuple[int, int]:
        return self.node.lineno, self.node.end_lineno or self.node.lineno


def statements(body: Iterable[ast.stmt], is_aside: bool = False) -> Iterator[Statement]:
    """Imports, the main guard and exported cells are split, so that each part stands alone."""
    for node in body:
        if cell := _exported_cell(node):
            yield from statements(cell, is_aside)
        elif isinstance(node, ast.If) and _is_main_guard(node.test):
            yield from statements(node.body, is_aside=True)
            yield from statements(node.orelse, is_aside)
        elif isinstance(node, IMPORTS) and len(node.names) > 1:
            singles = (type(node)(**{**vars(node), "names": [alias]}) for alias in node.names)
            yield from statements(singles, is_aside)
        elif isinstance(node, ast.Try) and _only_reports_a_missing_file(node):
            yield from statements([*node.body, *node.orelse, *node.finalbody], is_aside)
        else:
            yield (whole := Statement(node, Names().visit(node), is_aside))
            if isinstance(node, ast.For) and (header := _header(node)):
                # The last values of its variables can be had without running its body.
                whole.names.binds -= header.names.binds
                header.is_aside = is_aside
                yield header


def placed(text: str, where: ast.AST) -> list[ast.stmt]:
    """Statements that stand for the student's code at `where`, and so have its line."""
    module = ast.parse(text)
    for each in ast.walk(module):
        ast.copy_location(each, where)
    return module.body


def does_nothing(node: ast.stmt) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def _only_reports_a_missing_file(node: ast.Try) -> bool:
    """The student has the file, so the statements after the one that reads it did run."""
    return (
        bool(Names().visit(node.body).now.words & FILES) and not Names().visit(node.handlers).binds
    )


def _header(loop: ast.For) -> Statement | None:
    """The loop with an empty body, if that leaves its variables with the same values."""
    node = ast.copy_location(ast.For(loop.target, loop.iter, placed("pass", loop), []), loop)
    names, body = Names().visit(node), Names().visit([loop.body, loop.orelse])
    is_repeatable = names.now.calls <= REPEATABLE and names.now.attributes <= REPEATABLE
    inputs = names.now.reads - names.now.calls
    # A loop over a variable may be over objects that the body changes.
    is_disturbed = names.binds & body.binds or (
        inputs and (names.binds | inputs) & (body.binds | body.now.changes)
    )
    breaks = any(isinstance(each, ast.Break) for each in ast.walk(loop))
    return Statement(node, names) if is_repeatable and not (is_disturbed or breaks) else None


def _is_main_guard(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(ast.And(), values):
            return any(map(_is_main_guard, values))
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.In()], [right]):
            return {ast.unparse(left), ast.unparse(right)} == {"__name__", "'__main__'"}
    return False


def _exported_cell(node: ast.stmt) -> list[ast.stmt]:
    """The code of a cell that Jupyter exported as a string, or that marimo keeps in a function."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr="run_cell_magic" | "run_line_magic"), args)):
            match args:
                case [ast.Constant("time" | "capture"), *_, ast.Constant(str(text))]:
                    with contextlib.suppress(SyntaxError, ValueError, MemoryError):
                        return placed(text, node)
                case [ast.Constant("pylab"), *_]:
                    return placed("from pylab import *", node)
        case ast.With([ast.withitem(ast.Attribute(ast.Name("app"), "setup"))], body):
            return body
    if isinstance(node, FUNCTIONS) and node.decorator_list:
        decorator = node.decorator_list[0]
        if ast.unparse(getattr(decorator, "func", decorator)) == "app.cell":
            return [each for each in node.body if not isinstance(each, ast.Return)]
    return []
