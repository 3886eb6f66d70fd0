"""Choose the top-level statements that the graded functions need, and leave demo code out."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from grader.source.names import Names
from grader.source.syntax import exported_cell

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
LOOKS_UP_NAMES = {"globals", "eval", "exec"}


class Rank(IntEnum):
    """A name is set by the statements of the best rank that set it."""

    CODE = 0
    # Under `if __name__ == "__main__"`, or in a notebook cell that became text.
    ASIDE = 1
    STARTER = 2
    # Calls a graded function, or imports something under the name of one.
    DEMO = 3


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    rank: Rank
    names: Names


def statements(body: Iterable[ast.stmt], rank: Rank) -> Iterator[Statement]:
    """Split imports, the main guard and a `try` with no fallback, so that each part stands alone."""
    for node in body:
        if cell := exported_cell(node):
            yield from statements(cell, rank)
        elif isinstance(node, ast.If) and "__name__" in Names().visit(node.test).reads:
            yield from statements([*node.body, *node.orelse], max(rank, Rank.ASIDE))
        elif isinstance(node, ast.Try) and not Names().visit(node.handlers).binds:
            yield from statements([*node.body, *node.orelse, *node.finalbody], rank)
        elif isinstance(node, IMPORTS):
            for alias in node.names:
                single = type(node)(**{**vars(node), "names": [alias]})
                yield Statement(single, rank, Names().visit(single))
        else:
            yield Statement(node, rank, Names().visit(node))


class Needs:
    def __init__(self, every: list[Statement], graded: Iterable[str]):
        self._graded = set(graded)
        self._defined = {
            name: each.names
            for each in every
            if isinstance(each.node, DEFINITIONS) or _is_lambda(each.node)
            for name in each.names.binds
        }
        self._imported = {
            name for each in every if isinstance(each.node, IMPORTS) for name in each.names.binds
        }
        self._binders: dict[str, list[Statement]] = defaultdict(list)
        self._changers: dict[str, list[Statement]] = defaultdict(list)
        for each in every:
            self._index(each)

    def _index(self, statement: Statement) -> None:
        names, node = statement.names, statement.node
        called = self._reach(names.calls)
        if not isinstance(node, DEFINITIONS) and (
            called & self._graded or (isinstance(node, IMPORTS) and names.binds & self._graded)
        ):
            statement.rank = Rank.DEMO
        own = [self._defined[each] for each in called & set(self._defined)]
        effects = {name for each in own for name in each.effects}
        if "setattr" in called or any(each.changes_arguments for each in own):
            effects |= names.hands
        for name in names.binds:
            self._binders[name].append(statement)
        for name in names.stores | ((names.pokes | effects) - self._imported):
            self._changers[name].append(statement)

    def _reach(self, names: set[str]) -> set[str]:
        """These names, and all that the functions among them use."""
        reached, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += self._defined[name].reads if name in self._defined else ()
        return reached

    def binders(self, name: str) -> list[Statement]:
        found = self._binders.get(name, [])
        best = min((each.rank for each in found), default=None)
        return [each for each in found if each.rank == best]

    def of(self, function: str) -> tuple[set[str], set[Statement]]:
        """The global names that a function depends on, and the statements that set them."""
        names: set[str] = set()
        chosen: set[Statement] = set()
        waiting = [function, "*"]
        while waiting:
            if (name := waiting.pop()) in names:
                continue
            names.add(name)
            if name in LOOKS_UP_NAMES:
                waiting += (set(self._defined) | self._imported) - self._graded
            binders = self.binders(name)
            rank = binders[0].rank if binders else Rank.ASIDE
            changers = [each for each in self._changers.get(name, []) if each.rank <= rank]
            for statement in {*binders, *changers} - chosen:
                chosen.add(statement)
                waiting += statement.names.reads
        return names - {"*"}, chosen


def _is_lambda(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
