"""Which edits to try first: likely slips, at the place where the values first go wrong."""

import ast
from typing import NamedTuple

from grader.repair import edits
from grader.repair.bench import Bench, Mark, Observation
from grader.repair.edits import Edit
from grader.repair.edits.site import Site
from grader.repair.lines import Lines, last_set, parsed
from grader.repair.slips import FACTORS, OF_VARIABLES

# Added to the cost of an edit, by what is known of the place that it changes.
INSIDE_RIGHT_VALUE, AT_RIGHT_VALUE, AT_FIRST_WRONG_VALUE = 2.5, 0.3, -0.6
AT_EXCEPTION, LIKELY_SLIP, ON_RIGHT_LINE = -0.7, -1.5, 0.8
# Once an edit passes, this many more are tried that may explain the mistake better.
MAX_RIVALS, MARGIN, SURE_COST = 24, 0.8, 3.0


class Ranked(NamedTuple):
    rank: float
    # Settles ties, by the order in the code.
    number: int
    edit: Edit


def ranked(lines: Lines, observed: Observation, bench: Bench, probe: int) -> list[Ranked]:
    found: list[Ranked] = []
    likely = observed.mark.likely
    for at, site in edits.sites(lines, observed.seen, bench.words):
        shifts = _shifts(site, bench, probe)
        is_right = bool(shifts) and min(shifts.values()) > 0 and bool(site.code.writes)
        base = AT_EXCEPTION if at == observed.raised_at else ON_RIGHT_LINE * is_right
        for edit in (*edits.changes(lines, at, site), *edits.additions(at, site)):
            shift = base + shifts.get(edit.node, 0) + (LIKELY_SLIP if edit.slip in likely else 0)
            found.append(Ranked(edit.cost + shift, len(found), edit))
    return sorted(found)


def rivals(lead: Ranked, lines: Lines, untried: list[Ranked]) -> list[Ranked]:
    """Edits that could do what a passing one does: on its line, or where its values come from."""
    at, slip = lead.edit.at, lead.edit.slip
    sources = {at}
    for _ in range(2):
        sources |= {
            earlier
            for each in sources
            for name in parsed(lines[each].text).reads
            if (earlier := last_set(lines, each, name)) is not None
        }
    kin = {slip, slip.opposite, *(FACTORS if slip in FACTORS else ())}
    is_sure = lead.edit.cost <= SURE_COST

    def may_rival(each: Ranked) -> bool:
        edit = each.edit
        if not is_sure and each.rank < lead.rank + MARGIN:
            return True
        if edit.at not in sources or (edit.at == at and edit.cost >= lead.edit.cost):
            return False
        return edit.slip in kin or (
            edit.cost <= SURE_COST and (slip in OF_VARIABLES or not is_sure)
        )

    found = filter(may_rival, untried)
    return sorted(found, key=lambda each: each.edit.cost - (each.edit.slip in kin))[:MAX_RIVALS]


def merit(tried: Ranked, mark: Mark) -> float:
    """Lower for the better repair: a likely slip, whose repair brings back right values on the way."""
    return tried.edit.cost + 0.3 * tried.rank + 0.7 * tried.edit.is_addition - 6 * mark.closeness


def is_rival(edit: Edit, best: Edit) -> bool:
    """Whether a second repair is as plausible a place for the mistake."""
    return edit.at != best.at and edit.cost <= best.cost + 2


def _shifts(site: Site, bench: Bench, probe: int) -> dict[ast.AST | None, float]:
    shifts: dict[ast.AST | None, float] = {}
    wrong: list[ast.expr] = []
    for node in site.code.nodes:
        value, above = site.value(node), _above(node, site)
        # Whole numbers agree by chance too often to say anything.
        known = bench.is_known(probe, value) if value.kind in ("float", "array") else None
        if shifts.get(above, 0) > 0:
            shifts[node] = INSIDE_RIGHT_VALUE
        elif known and not isinstance(node, ast.Constant):
            shifts[node] = AT_RIGHT_VALUE
        elif known is False:
            wrong.append(node)
    tainted: set[ast.AST] = set()
    for node in wrong:
        above = _above(node, site)
        while above is not None:
            tainted.add(above)
            above = _above(above, site)
    first = {node for node in wrong if node not in tainted and not isinstance(node, ast.Name)}
    for node in site.code.nodes:
        if node in first or (_above(node, site) in first and shifts.get(node, 0) < 1):
            shifts[node] = AT_FIRST_WRONG_VALUE
    return shifts


def _above(node: ast.AST, site: Site) -> ast.AST | None:
    """The nearest expression around a node that has a value of its own."""
    above = site.parent(node)
    while above is not None and above not in site.values:
        above = site.parent(above)
    return above
