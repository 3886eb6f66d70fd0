"""Where no edit repairs a function: the first line whose value goes wrong.

A value that no correct method computes may still be right, for a method of the student's own. So a
line counts only if all that it reads is right, and a right value in its place mends the result.
"""

import ast
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.repair import edits, switch
from grader.repair.bench import Bench
from grader.repair.edits import Seen
from grader.repair.edits.site import Site
from grader.repair.landmarks import Landmarks
from grader.repair.lines import Lines
from grader.repair.mistakes import MAX_LINES, MAX_MISTAKES, line_number, setting
from grader.repair.search import MAX_STEPS

MAX_TRIES, MAX_EVALUATIONS = 100, 3000


def first_wrong_lines(lines: Lines, bench: Bench, probe: int, landmarks: Landmarks) -> list[int]:
    """One line or two, or one for each entry of a dict that goes wrong by itself."""
    bench.install(switch.watched(lines))
    observed = bench.observe(probe, MAX_STEPS)
    if observed.raised_at is not None or observed.mark.work > 10 * MAX_EVALUATIONS:
        return []
    tries = [
        (at, node, site.code.replaced(node, _literal(value)))
        for at, site, node in _suspects(lines, observed.seen, landmarks)
        for value in landmarks.values
        if value.shape == site.value(node).shape
    ][-MAX_TRIES:]
    if not tries:
        return []
    bench.install(switch.switched(lines, [(at, text) for at, _, text in tries]))
    rows = bench.run(list(range(1, len(tries) + 1)), [probe], MAX_STEPS)
    # By line: how many more entries of the result come right.
    gains: dict[int, int] = {}
    is_whole = False
    for (at, node, _), (mark,) in zip(tries, rows):
        own = setting(lines, at, node)
        line = lines[own].number if own else line_number(lines[at], node)
        gain = mark.right_parts - observed.mark.right_parts
        gains[line], is_whole = max(gain, gains.get(line, 0)), is_whole or mark.is_right
    best = [line for line, gain in gains.items() if gain == max(gains.values()) > 0]
    # A value that is right as far as it goes may lack a step, so the line before can be at fault too.
    return best if len(best) <= (MAX_LINES if is_whole else MAX_MISTAKES) else []


def _suspects(
    lines: Lines, seen: Seen, landmarks: Landmarks
) -> Iterator[tuple[int, Site, ast.expr]]:
    """Expressions that read only right values, and whose own is unknown or is passed on."""
    # A whole number is among the right values by chance too often, so its history counts too.
    doubted: set[str] = set()
    for at, site in edits.sites(lines, seen):
        wrong = {
            node.id
            for node, value in site.values.items()
            if isinstance(node, ast.Name) and value.kind in ("int", "float", "array", "list")
            if (node.id in doubted and not value.shape)
            or (landmarks.place(value) is None and (value.size or node.id not in site.parameters))
        }
        if wrong or site.in_loop:
            doubted.update(site.code.writes)
        if site.in_loop or site.line.role != "statement":
            continue
        for node in site.code.nodes:
            value = site.value(node)
            is_whole = value.kind == "int" and isinstance(site.parent(node), ast.Return | ast.Dict)
            if isinstance(node, ast.Tuple) or not (
                is_whole or value.kind in ("float", "array", "list")
            ):
                continue
            names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
            is_open = landmarks.place(value) is None or site.is_result(node)
            if is_open and not names & wrong and not _in_comprehension(node, site):
                yield at, site, node


def _in_comprehension(node: ast.AST | None, site: Site) -> bool:
    while node is not None:
        if isinstance(node := site.parent(node), ast.ListComp | ast.GeneratorExp | ast.Lambda):
            return True
    return False


def _literal(value: Any) -> str:
    if not value.shape:
        return f"({value.item()!r})"
    data = np.ascontiguousarray(value).tobytes()
    return f"np.frombuffer({data!r}, {value.dtype.str!r}).reshape({value.shape}).copy()"
