"""Submissions made from the solution: its known mistakes and its other correct methods."""

import ast
import textwrap
from dataclasses import dataclass
from pathlib import Path

import msgspec

from grader.core.course import Assignment, read_toml
from grader.core.errors import UserError


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    """One table of `mistakes.toml`: a hint, and a new `body` or an `edit` of the function's text."""

    hint: str
    edit: dict[str, str] = {}
    body: str | None = None
    erratic: list[str] = []


@dataclass(frozen=True)
class Mistake:
    function: str
    label: str
    entry: Entry
    # The whole submission.
    text: str


def solution(assignment: Assignment) -> str:
    return assignment.private("solution.py").read_text("utf-8")


def methods(assignment: Assignment) -> dict[str, str]:
    """Each file in `methods/`, by name. It redefines some functions, so it goes after a solution."""
    return _texts(assignment.private("methods"))


def shortcuts(assignment: Assignment) -> dict[str, str]:
    """Each file in `shortcuts/`, by name: like a method, but one that leaves out the work."""
    return _texts(assignment.private("shortcuts"))


def _texts(folder: Path) -> dict[str, str]:
    return {path.stem: path.read_text("utf-8") for path in sorted(folder.glob("*.py"))}


def mistakes(assignment: Assignment) -> list[Mistake]:
    path, text = assignment.private("mistakes.toml"), solution(assignment)
    found = []
    listed = read_toml(path, dict[str, dict[str, Entry]]) if path.exists() else {}
    for function, entries in listed.items():
        if function not in assignment.settings.functions:
            raise UserError(f"{path}: {function} is not a graded function.")
        before, body, after = split(text, function)
        for label, entry in entries.items():
            changed = (
                body if entry.body is None else textwrap.indent(textwrap.dedent(entry.body), "    ")
            )
            for old, new in entry.edit.items():
                if changed.count(old) != 1:
                    raise UserError(
                        f"{path}: in {function}.{label}, {old!r} must occur exactly once."
                    )
                changed = changed.replace(old, new)
            found.append(Mistake(function, label, entry, f"{before}{changed.rstrip()}\n{after}"))
    return found


def definitions(text: str) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}


def split(text: str, function: str) -> tuple[str, str, str]:
    """The text up to the end of a function's docstring, the rest of its body, and what follows."""
    node = definitions(text).get(function)
    if node is None or not ast.get_docstring(node):
        raise UserError(f"solution.py has to define {function}, with a docstring.")
    lines, start, end = text.splitlines(keepends=True), node.body[0].end_lineno, node.end_lineno
    return "".join(lines[:start]), "".join(lines[start:end]), "".join(lines[end:])


def code_of(text: str, function: str) -> str | None:
    """A function's statements, without its layout, comments or docstring."""
    if (node := definitions(text).get(function)) is None:
        return None
    return "\n".join(map(ast.unparse, node.body[bool(ast.get_docstring(node)) :]))
