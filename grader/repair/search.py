"""The search for a repair: single edits first, and then more on top of those that got closer."""

import heapq
import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.repair import switch
from grader.repair.bench import Bench, Mark
from grader.repair.edits import Edit
from grader.repair.lines import Lines
from grader.repair.ranking import Ranked, is_rival, merit, ranked, rivals

MAX_EDITS = 4
# Work is counted in units of about a microsecond, so that no result depends on a clock.
COMPILE_WORK, LINE_WORK, RANKING_WORK = 35, 25, 8
# Single edits up to this rank come before any pair, for this much work or half of all.
SINGLES_RANK, SINGLES_WORK = 6.0, 60_000
# A variant may take this many steps, beyond a multiple of what the code itself takes.
SPARE_STEPS, STEP_FACTOR, MAX_STEPS = 300, 4, 20_000
FIRST_BATCH, LARGEST_BATCH = 10, 80
# Enough unlikely edits together could fit anything, so a repair may cost this much in all.
MAX_COST, AGAIN = 12.5, 1.5
# What a full gain in closeness is worth in the cost of edits, and what a further edit costs.
GAIN_WEIGHT, EDIT_COST = 12.0, 1.0


class Step(NamedTuple):
    """An edit, with the code that it was made on."""

    edit: Edit
    before: Lines
    # An edit of another line that would have done as well.
    rival: Edit | None = None

    @property
    def after(self) -> Lines:
        return self.edit.applied(self.before)


@dataclass
class Draft:
    """The student's code after some edits."""

    lines: Lines
    steps: tuple[Step, ...] = ()
    priority: float = 0.0
    # The probes that it is known to fail, the cheapest first, and how it does on the first.
    failing: list[int] = field(default_factory=list)
    mark: Mark | None = None
    # Edits that are still to try, the likeliest last.
    untried: list[Ranked] = field(default_factory=list)
    batch: int = FIRST_BATCH


class Search:
    def __init__(self, bench: Bench, budget: int, least_gain: float = -0.05):
        """Only an edit that gains at least `least_gain` in closeness is built upon."""
        self._least_gain = least_gain
        self._bench, self._budget = bench, budget
        self._queue: list[tuple[float, int, Draft, Edit | None]] = []
        self._order = itertools.count()
        self._behaviours: set[Hashable] = set()

    def repair(self, lines: Lines, failing: list[int]) -> tuple[Step, ...]:
        """Edits that make the code right on every probe. It is known to fail those in `failing`."""
        root = Draft(lines, failing=failing)
        self._observe(root)
        if root.mark and root.mark.is_right:
            # It does not fail in the same way twice, so any edit could seem to repair it.
            return ()
        # Two edits could do the work of one, so single edits come first.
        reserve = max(0, min(self._budget // 2, self._budget - SINGLES_WORK))
        while root.untried and root.untried[-1].rank < SINGLES_RANK and self._budget > reserve:
            if found := self._advance(root):
                return found
        self._push(root)
        while self._queue and self._budget > 0:
            _, _, draft, edit = heapq.heappop(self._queue)
            if edit:
                step = Step(edit, draft.lines)
                draft.steps, draft.lines = (*draft.steps, step), step.after
                self._observe(draft)
            elif found := self._advance(draft):
                return found
            self._push(draft)
        return ()

    def _push(self, draft: Draft) -> None:
        if draft.untried:
            entry = draft.priority + draft.untried[-1].rank, next(self._order), draft, None
            heapq.heappush(self._queue, entry)

    def _observe(self, draft: Draft) -> None:
        probe = draft.failing[0]
        self._bench.install(switch.watched(draft.lines))
        observed = self._bench.observe(probe, MAX_STEPS)
        draft.mark = observed.mark
        self._behaviours.add((probe, observed.mark.behaviour))
        edits = ranked(draft.lines, observed, self._bench, probe)
        # A slip that was made once is often made again nearby, and then counts only once.
        made = {step.edit.slip: step.edit.cost for step in draft.steps}
        room = MAX_COST - sum(made.values())
        again = (e._replace(rank=e.rank - AGAIN * (e.edit.slip in made)) for e in edits)
        fitting = (each for each in again if each.edit.cost <= room or each.edit.slip in made)
        draft.untried = sorted(fitting, reverse=True)
        self._budget -= observed.mark.work + 6 * LINE_WORK * len(draft.lines)
        self._budget -= RANKING_WORK * len(edits)

    def _advance(self, draft: Draft) -> tuple[Step, ...]:
        """Try the draft's next edits."""
        assert draft.mark
        room = max(1, self._budget // (draft.mark.work + COMPILE_WORK))
        count = min(draft.batch, room)
        batch, draft.untried[-count:] = draft.untried[: -count - 1 : -1], []
        draft.batch = min(2 * draft.batch, LARGEST_BATCH)
        if not (marked := self._try(draft, batch)):
            return ()
        lead = min(marked)[0]
        marked += self._try(draft, rivals(lead, draft.lines, draft.untried[::-1]))
        right = [each for _, each in sorted((merit(*pair), pair[0]) for pair in marked)]
        for best in right[:3]:
            self._budget -= 4 * self._bench.probes * draft.mark.work
            if self._bench.passes(best.edit.applied(draft.lines)):
                others = (each.edit for each in right if is_rival(each.edit, best.edit))
                return *draft.steps, Step(best.edit, draft.lines, next(others, None))
        return ()

    def _try(self, draft: Draft, batch: list[Ranked]) -> list[tuple[Ranked, Mark]]:
        """Those of the edits that are right on every probe."""
        groups = self._installed(draft.lines, batch)
        return [each for group in groups for each in self._sift(draft, group)]

    def _installed(self, lines: Lines, batch: list[Ranked]) -> Iterator[list[Ranked]]:
        """Edits of a line's text share one compilation. One that moves a line needs its own."""
        groups = [[each for each in batch if isinstance(each.edit.new, str)]]
        groups += [[each] for each in batch if not isinstance(each.edit.new, str)]
        for group in filter(None, groups):
            self._budget -= LINE_WORK * len(lines) + COMPILE_WORK * len(group)
            try:
                if isinstance(moved := group[0].edit.new, str):
                    code = switch.switched(lines, [(e.edit.at, e.edit.text(lines)) for e in group])
                else:
                    code = switch.switched(moved)
            except SyntaxError:
                if len(group) > 1:
                    groups += [group[: len(group) // 2], group[len(group) // 2 :]]
                continue
            self._bench.install(code)
            yield group

    def _sift(self, draft: Draft, group: list[Ranked]) -> list[tuple[Ranked, Mark]]:
        """Edits that fail are kept to build on, if they change anything for the better."""
        assert draft.mark
        variants, can_go_on = range(1, len(group) + 1), len(draft.steps) + 1 < MAX_EDITS
        usual = draft.mark.steps if draft.mark.steps < MAX_STEPS else 0
        rows = self._run(list(variants), draft.failing[:1], SPARE_STEPS + STEP_FACTOR * usual)
        first = {variant: marks[0] for variant, marks in zip(variants, rows)}
        alive = [variant for variant in variants if first[variant].is_right]
        failing: dict[int, list[int]] = {variant: [] for variant in alive}
        rest = list(dict.fromkeys([*draft.failing, *range(self._bench.probes)]))[1:]
        # Most that are right by chance fail the next two probes. Only the others get all.
        for probes in (rest[:2], rest[2:]):
            if alive and probes:
                for variant, marks in zip(alive, self._run(alive, probes, MAX_STEPS)):
                    failing[variant] += [p for p, mark in zip(probes, marks) if not mark.is_right]
                alive = [each for each in alive if len(failing[each]) < (2 if can_go_on else 1)]
        for variant, each in zip(variants, group) if can_go_on else ():
            self._keep(draft, each, first[variant], failing.get(variant))
        return [(group[each - 1], first[each]) for each in alive if not failing[each]]

    def _keep(self, draft: Draft, tried: Ranked, mark: Mark, failing: list[int] | None) -> None:
        """`failing` is None if the edit fails the draft's own probe too."""
        assert draft.mark
        gain = mark.closeness - draft.mark.closeness
        behaviour = draft.failing[0], mark.behaviour, *(failing or ())
        if failing == [] or gain < self._least_gain or behaviour in self._behaviours:
            return
        self._behaviours.add(behaviour)
        if failing:
            gain = min(gain, 0.6) * (0.4 if set(failing) - set(draft.failing) else 1)
        priority = draft.priority + tried.rank + EDIT_COST - GAIN_WEIGHT * min(gain, 0.8)
        child = Draft(draft.lines, draft.steps, priority, failing or draft.failing)
        heapq.heappush(self._queue, (priority + 2, next(self._order), child, tried.edit))

    def _run(self, variants: list[int], probes: list[int], max_steps: int) -> list[list[Mark]]:
        rows = self._bench.run(variants, probes, max_steps)
        self._budget -= sum(mark.work for marks in rows for mark in marks)
        return rows
