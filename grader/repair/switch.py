"""Compile code for `worker.variants`: with many variants at once, or with every value watched."""

import __future__

import ast
import marshal
from collections.abc import Callable, Sequence

from grader.repair.lines import ASSIGNMENTS, Lines, parsed
from grader.worker.protocol import Install

FILENAME = "<repair>"


def switched(lines: Lines, variants: Sequence[tuple[int, str]] = ()) -> Install:
    """Variant 0 is the code as it is. Each further one has another text on one line."""
    by_line: dict[int, list[tuple[int, str]]] = {}
    for variant, (at, text) in enumerate(variants, 1):
        by_line.setdefault(at, []).append((variant, text))

    def rows(at: int) -> list[str]:
        line, others = lines[at], by_line.get(at)
        if not others:
            return [line.written()]
        if line.role != "statement":
            choices = "".join(f"({text}) if __variant__ == {n} else " for n, text in others)
            return [line.written(f"({choices}({line.text}))")]
        branches = [f"elif __variant__ == {n}: {text}" for n, text in others]
        return [
            line.written(each) for each in (branches[0][2:], *branches[1:], f"else: {line.text}")
        ]

    return _compiled(lines, rows, ["note"])


def plain(lines: Lines) -> Install:
    """With nothing counted, for code that has already been seen to end."""
    return _compiled(lines, lambda at: [lines[at].written()], ())


def watched(lines: Lines) -> Install:
    def rows(at: int) -> list[str]:
        line = lines[at]
        if not line.text:
            return [line.written()]
        code, marks = parsed(line.text), []
        for key, node in enumerate(code.nodes):
            if isinstance(getattr(node, "ctx", None), ast.Load | None):
                marks.append((node.col_offset, 1, key, f"__see__({at}, {key}, (".encode()))
                marks.append((node.end_col_offset or 0, 0, -key, b"))"))
        pieces, done = [], 0
        for offset, _, _, mark in sorted(marks):
            pieces += [code.raw[done:offset], mark]
            done = offset
        text = b"".join([*pieces, code.raw[done:]]).decode()
        if line.role == "statement":
            return [line.written(f"__see__({at}, -1, None); {text}")]
        return [line.written(f"(__see__({at}, -1, None) or ({text}))")]

    return _compiled(lines, rows, ["see", "note"])


def _compiled(lines: Lines, rows: Callable[[int], list[str]], hooks: Sequence[str]) -> Install:
    definitions: list[str] = []
    assignments: list[str] = []
    into = definitions
    for at, line in enumerate(lines):
        if not line.depth:
            into = assignments if isinstance(line.origin, ASSIGNMENTS) else definitions
        into += rows(at)
        is_header = line.role in ("def", "for", "while")
        names = (
            line.binds
            if is_header
            else parsed(line.text).writes
            if line.role == "statement"
            else ()
        )
        margin = "    " * (line.depth + is_header)
        if "see" in hooks:
            into += [f"{margin}__see__({at}, {name!r}, {name})" for name in names]
        if "note" in hooks and (is_header or names):
            into.append(f"{margin}__note__({', '.join([str(at), *(() if is_header else names)])})")
    return Install(_marshalled(definitions), _marshalled(assignments))


def _marshalled(rows: list[str]) -> bytes:
    flags = __future__.annotations.compiler_flag
    return marshal.dumps(compile("\n".join(rows), FILENAME, "exec", flags, dont_inherit=True))
