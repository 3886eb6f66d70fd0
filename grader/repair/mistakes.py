"""From the edits that the search found to the mistakes that they prove."""

import ast
import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grader.repair import edits, switch
from grader.repair.bench import Bench
from grader.repair.edits import Edit
from grader.repair.edits.operators import IDENTITIES
from grader.repair.lines import Line, Lines, last_set, parsed, write
from grader.repair.search import MAX_STEPS, Step
from grader.repair.slips import Slip

MAX_MISTAKES, MAX_LINES = 3, 2


@dataclass
class Mistake:
    slip: Slip
    # Line numbers in the listing.
    lines: list[int]
    steps: list[Step]


@dataclass
class Repair:
    before: Lines
    after: Lines
    mistakes: list[Mistake]

    @property
    def diff(self) -> str:
        """For staff only. Each change is headed by its line in the listing."""
        old, new = (write(each).splitlines() for each in (self.before, self.after))
        rows = []
        for tag, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                rows.append(f"@@ line {self.before[min(start, len(old) - 1)].number} @@")
                rows += [f"-{row}" for row in old[start:end]] + [
                    f"+{row}" for row in new[first:last]
                ]
        return "\n".join(rows)

    @property
    def is_attempt(self) -> bool:
        """Whether the student's code does the task. Otherwise the search has written the answer."""
        slips, text = {each.slip for each in self.mistakes}, write(self.before)
        # A small ridge in place of an exact solution is another method, and no slip.
        has_ridge = Slip.SMALL_CONSTANT in slips and any(f"{each}(" in text for each in IDENTITIES)
        return self.is_small and not has_ridge and Slip.EXTRA_PENALTY not in slips

    @property
    def is_small(self) -> bool:
        """Whether the student's code does at least as much as the edits do."""
        return operations(self.before) >= max(len(self.steps), 1 + self.additions)

    @property
    def additions(self) -> int:
        return sum(step.edit.is_addition for step in self.steps)

    @property
    def steps(self) -> list[Step]:
        return [step for each in self.mistakes for step in each.steps]

    def with_only(self, mistake: Mistake) -> Lines | None:
        """The code with every other mistake repaired, if they can be told apart."""
        return self.before if len(self.mistakes) == 1 else _undone(self.after, mistake.steps)


def proved(steps: Sequence[Step], bench: Bench) -> Repair | None:
    before, after = steps[0].before, steps[-1].after
    kept = list(steps)
    for step in steps[:-1]:
        if (
            len(kept) > 1
            and (fewer := _undone(after, [step]))
            and not failing_probes(fewer, bench)
            and bench.passes(fewer)
        ):
            after = fewer
            kept.remove(step)
    mistakes: list[Mistake] = []
    for step in _without_detours(kept, before, after):
        places = [_place(step.edit, step.before)]
        if other := step.rival or _where_it_was_set(step):
            places.append(_place(other, step.before))
        # One misunderstanding often shows twice, as in both branches of an `if`.
        if same := next((each for each in mistakes if each.slip is step.edit.slip), None):
            same.steps.append(step)
            same.lines = list(dict.fromkeys([same.lines[0], places[0], *same.lines]))[:MAX_LINES]
        else:
            mistakes.append(Mistake(step.edit.slip, list(dict.fromkeys(places)), [step]))
    mistakes.sort(key=lambda each: each.lines[0])
    repair = Repair(before, after, mistakes)
    # Several edits of next to no code say nothing about what its author got wrong.
    is_telling = len(mistakes) == 1 or (0 < len(mistakes) <= MAX_MISTAKES and repair.is_small)
    return repair if is_telling else None


def failing_probes(lines: Lines, bench: Bench) -> list[int]:
    bench.install(switch.switched(lines))
    (marks,) = bench.run([0], list(range(bench.probes)), MAX_STEPS)
    return [probe for probe, mark in enumerate(marks) if not mark.is_right]


def _without_detours(steps: list[Step], before: Lines, after: Lines) -> Iterator[Step]:
    """Edits of one line that undo each other are dropped, and those that add up to one are merged."""
    by_line: dict[ast.AST, list[Step]] = {}
    for step in steps:
        by_line.setdefault(step.before[step.edit.at].origin, []).append(step)
    for own in by_line.values():
        first = own[0]
        if len(own) == 1 or not all(isinstance(each.edit.new, str) for each in own):
            yield from own
            continue
        start, end = first.before[first.edit.at].text, own[-1].after[own[-1].edit.at].text
        if start == end:
            continue
        singles = (
            edit
            for at, site in edits.sites(first.before, None)
            if at == first.edit.at
            for edit in edits.changes(first.before, at, site)
            if isinstance(edit.new, str) and edit.applied(first.before)[at].text == end
        )
        if single := min(singles, key=lambda each: each.cost, default=None):
            yield Step(single, first.before)
        else:
            slips = [each.edit.slip for each in own]
            yield from (
                each
                for each in own
                if each.edit.slip.opposite is each.edit.slip
                or each.edit.slip.opposite not in slips
                or each is own[-1]
            )


def _undone(lines: Lines, steps: list[Step]) -> Lines | None:
    for step in reversed(steps):
        at = step.edit.at
        if not isinstance(step.edit.new, str) or (new := step.after[at]) not in lines:
            return None
        lines = tuple(step.before[at] if line == new else line for line in lines)
    return lines


def _where_it_was_set(step: Step) -> Edit | None:
    edit = step.edit
    at = setting(step.before, edit.at, edit.node) if edit.is_addition else None
    return None if at is None else edit._replace(at=at, node=None)


def setting(lines: Lines, at: int, node: ast.AST | None) -> int | None:
    """The line that last set a variable. A step that is missing around it may be missing there."""
    earlier = last_set(lines, at, node.id) if isinstance(node, ast.Name) else None
    return earlier if earlier and len(parsed(lines[earlier].text).writes) == 1 else None


def _place(edit: Edit, lines: Lines) -> int:
    return line_number(lines[edit.at], edit.node)


def line_number(line: Line, node: ast.AST | None) -> int:
    """Where a part of a line stands in the student's file, whose statement may span several."""
    code, path = parsed(line.text), []
    while node is not None and node in code.parents:
        path.append(_children(code.parents[node]).index(node))
        node = code.parents[node]
    found, number = line.origin, line.number
    if line.role == "statement" and path and not isinstance(found, ast.AnnAssign):
        for index in reversed(path):
            if index >= len(children := _children(found)):
                break
            found = children[index]
            number = getattr(found, "lineno", number)
    return number


def _children(node: ast.AST) -> list[ast.AST]:
    return list(ast.iter_child_nodes(node))


def operations(lines: Lines) -> int:
    """How much the code that is open to edits computes."""
    kinds = ast.BinOp, ast.Call, ast.Compare, ast.Subscript, ast.UnaryOp, ast.BoolOp, ast.AugAssign
    texts = [parsed(line.text) for line in lines if line.text]
    return sum(
        isinstance(node, kinds) for each in texts for node in (*each.statements, *each.nodes)
    )
