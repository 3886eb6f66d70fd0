"""Mechanical changes to the solution: one operator, constant, axis or index at a time."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
}
PAIRS = ["min max", "argmin argmax", "minimum maximum", "sum mean", "std var", "zeros ones"]
TWINS = {a: b for pair in map(str.split, PAIRS) for a, b in (pair, pair[::-1])}


@dataclass(frozen=True)
class Mutant:
    function: str
    # The changed line, as `equivalent.toml` quotes it.
    line: str
    text: str


def mutants(solution: str, functions: list[str]) -> Iterator[Mutant]:
    """Of the graded functions and classes, and the private helpers."""
    tree = ast.parse(solution)
    original = ast.unparse(tree).splitlines()
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and (
            node.name in functions or node.name[0] == "_"
        ):
            for _ in _mutate(node.body):
                text = ast.unparse(tree)
                changed = (new for new, old in zip(text.splitlines(), original) if new != old)
                yield Mutant(node.name, next(changed, "").strip(), text)


def _mutate(holder: Any) -> Iterator[None]:
    """Make each change in place, pause, and undo it."""
    slots = holder if isinstance(holder, list) else vars(holder)
    for key in range(len(slots)) if isinstance(slots, list) else holder._fields:
        old = slots[key]
        if key == "annotation" or not isinstance(old, ast.AST | list):
            continue
        for new in _replacements(old):
            slots[key] = new
            yield
        slots[key] = old
        yield from _mutate(old)


def _replacements(node: Any) -> Iterator[Any]:
    yield from (operator() for operator in OPERATORS.get(type(node), []))
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield from (ast.Constant(value + step) for step in (1, -1))
        case ast.UnaryOp(operand=inner) | ast.Attribute(inner, "T"):
            yield inner
        case ast.Call(ast.Name("abs") | ast.Attribute(attr="abs" | "sqrt"), [inner]):
            yield inner
        case ast.Call(ast.Attribute(inner, "copy"), []):
            yield inner
        # A guard against running past an end, which only a case at that end can notice.
        case ast.Subscript(inner, ast.Slice(None, ast.UnaryOp(), None)):
            yield inner
        case ast.Call(
            ast.Name("min" | "max") | ast.Attribute(ast.Name("np"), "minimum" | "maximum"),
            [one, other],
        ):
            yield from (one, other)
        case ast.Call(ast.Attribute(ast.Name("np"), "clip"), [inner, *_]):
            yield inner
        case ast.Attribute(inner, name) if name in TWINS:
            yield ast.Attribute(inner, TWINS[name])
        case ast.Name(name) if name in TWINS:
            yield ast.Name(TWINS[name])
