"""Which top-level statements can affect the graded names. The others need not run.

A statement is needed if it sets a needed name, or could change the object behind one: directly,
under another name, or through a function. When in doubt, it is needed.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from grader.source.names import Uses
from grader.source.statements import Statement

LOOKS_UP_NAMES = {"globals", "eval", "exec", "vars", "locals"}
# State that lives in no variable, told by the calls that use it.
SETTINGS = re.compile(r"(manual_)?seed|set(err|recursionlimit|_default\w+|_int_max\w+|context)")
RANDOM = re.compile(r"rand\w*|normal|uniform|choice|shuffle|permutation|sample")
WRITES = {"mkdir", "makedirs", "save", "savez", "savetxt", "dump", "write", "write_text", "to_csv"}
FILES = WRITES | {"open", "load", "loadtxt", "genfromtxt", "read_text", "read_csv", "fromfile"}


class Needs:
    def __init__(self, every: list[Statement], graded: Iterable[str], constants: Collection[str]):
        self.every = every
        self._position = {each: at for at, each in enumerate(every)}
        self._binders: dict[str, list[Statement]] = defaultdict(list)
        self._users: dict[str, list[Statement]] = defaultdict(list)
        for each in every:
            names = each.names
            for name in names.binds:
                if each.is_given or name not in constants:
                    self._binders[name].append(each)
            for name in names.now.reads | names.later.reads | names.later.shares:
                self._users[name].append(each)
        self._declared = {
            name for each in every for name in each.names.declared if name not in constants
        }
        self.demos = self._find_demos(graded)

    def binders(self, name: str) -> list[Statement]:
        found = self._binders.get(name, [])
        return [each for each in found if not each.is_aside] or found

    def users(self, name: str) -> list[Statement]:
        return self._users.get(name, [])

    def reach(self, name: str) -> set[str]:
        """The name, and those that its code reads when it is called."""
        reached, waiting = set(), [name]
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                for each in self.binders(name):
                    waiting += each.names.later.reads
                    waiting += (other for other in each.names.now.reads if self._is_code(other))
        return reached

    def sources(self, names: set[str]) -> set[str]:
        """These variables, and those that their values were computed from."""
        reached, waiting = set(), list(names)
        while waiting:
            name = waiting.pop()
            binders = [each for each in self.binders(name) if not each.is_import]
            if name not in reached and binders and not self._is_code(name):
                reached.add(name)
                waiting += (other for each in binders for other in each.names.now.reads)
        return reached

    @cached_property
    def demo_data(self) -> set[str]:
        """The variables that demos pass to graded code or set."""
        return self.sources(
            {name for e in self.demos for name in e.names.now.reads | e.names.binds}
        )

    def of(self, roots: Iterable[str], with_demos: bool) -> set[Statement]:
        """Without demos, one is needed only where it sets a needed name."""
        found, end = set[Statement](), len(self.every)
        needed_until: dict[str, int] = {}
        watched: set[tuple[str, bool, bool, bool]] = set()
        names = [(name, end) for name in (*roots, "*")]
        waiting = [each for each in self.every if self._changes_settings(each)]
        waiting = [each for each in waiting if with_demos or each not in self.demos]
        while names or waiting:
            if names:
                name, before = names.pop()
                if needed_until.get(name, -1) < before:
                    needed_until[name] = before
                    waiting += self._setters(name, before)
                    waiting += self._changers(name, with_demos, watched)
                    if name in LOOKS_UP_NAMES and before == end:
                        names += [(other, end) for other in self._looked_up(with_demos)]
            elif (statement := waiting.pop()) not in found:
                found.add(statement)
                at, now, later = (
                    self._position[statement],
                    statement.names.now,
                    statement.names.later,
                )
                names += [(name, at) for name in now.reads]
                names += [(name, end) for name in later.reads]
                if _words(now) & FILES or _words(later) & FILES:
                    names.append(("<files>", end))
                if not statement.is_definition and self._draws(statement):
                    names.append(("<random>", at))
        return found

    def _setters(self, name: str, before: int) -> list[Statement]:
        if name == "<files>":
            code = [each for each in self.every if not each.is_aside and each not in self.demos]
            return [each for each in code if _words(each.names.now) & WRITES]
        if name == "<random>":
            return [each for each in self.every[:before] if not each.is_aside and self._draws(each)]
        binders = self.binders(name)
        # Cells may be out of order, so a name that is set only further down still counts.
        return [each for each in binders if self._position[each] < before] or binders

    def _changers(
        self, name: str, with_demos: bool, watched: set[tuple[str, bool, bool, bool]]
    ) -> Iterator[Statement]:
        """Follow the object to its other names, and to the functions that could change it."""
        binders = self.binders(name)
        with_asides = all(each.is_aside for each in binders)
        with_demos |= not binders
        if self._is_fixed(name):
            if not any(each.is_import for each in binders):
                users = [each for each in self.users(name) if with_asides or not each.is_aside]
                yield from (each for each in users if name in each.names.now.changes and binders)
            return
        waiting = [(name, False)]
        while waiting:
            name, is_code = waiting.pop()
            if (key := (name, is_code, with_asides, with_demos)) in watched:
                continue
            watched.add(key)
            for each in self.users(name):
                if (each.is_aside and not with_asides) or (each in self.demos and not with_demos):
                    continue
                if self._touches(each.names.now, name, is_code):
                    yield each
                    held = each.names.binds | each.names.now.changes
                    waiting += [(other, False) for other in held if not self._is_fixed(other)]
                if self._touches(each.names.later, name, is_code):
                    waiting += [(other, True) for other in each.names.binds]

    def _touches(self, uses: Uses, name: str, is_code: bool) -> bool:
        if is_code:
            return name in uses.reads
        return name in uses.shares or (name in uses.calls and not self._is_code(name))

    def _is_code(self, name: str) -> bool:
        return any(each.is_definition for each in self._binders.get(name, []))

    def _is_fixed(self, name: str) -> bool:
        """A literal, a function or a module: passing it around does not change it."""
        return name not in self._declared and all(
            each.is_import or (each.is_definition and not each.is_class) or each.is_literal
            for each in self._binders.get(name, [])
        )

    def _changes_settings(self, statement: Statement) -> bool:
        """It seeds or configures a library, or sets names in a way that cannot be read."""
        now = statement.names.now
        if statement.is_aside or statement.is_definition:
            return False
        return bool(
            now.calls & {"exec", "getcontext"}
            or now.changes & {"globals", "builtins"}
            or "getcontext" in now.attributes
            or any(map(SETTINGS.fullmatch, _words(now)))
        )

    def _draws(self, statement: Statement) -> bool:
        """It may use a global random generator, itself or through the student's functions."""
        now = statement.names.now
        called = {name for each in now.calls for name in self.reach(each) if self._is_code(name)}
        uses = [now, *(each.names.later for name in called for each in self.binders(name))]
        words = {word for each in uses for word in _words(each)}
        return "default_rng" not in words and any(map(RANDOM.fullmatch, words))

    def _looked_up(self, with_demos: bool) -> list[str]:
        return [name for name in self._binders if with_demos or self._is_fixed(name)]

    def _find_demos(self, graded: Iterable[str]) -> set[Statement]:
        """The statements that call graded code, by any route."""
        demos: set[Statement] = set()
        reached, waiting = set(), [name for name in graded if self._is_code(name)]
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                for each in self.users(name):
                    if each.is_definition or each.is_alias:
                        waiting += each.names.binds
                    elif name in each.names.now.reads:
                        demos.add(each)
        return demos


def _words(uses: Uses) -> set[str]:
    return uses.calls | uses.attributes
