"""Submissions made from the solution: its known mistakes and its other correct methods."""

import ast
from pathlib import Path

from grader.core.course import Assignment
from grader.grading.listed import definitions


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


def code_of(text: str, function: str) -> str | None:
    """A function's statements, without its layout, comments or docstring."""
    if (node := definitions(text).get(function)) is None:
        return None
    return "\n".join(map(ast.unparse, node.body[bool(ast.get_docstring(node)) :]))
