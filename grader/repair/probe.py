"""Marks for variants on a recorded case, from digests of their results."""

from grader.core.cases import Case
from grader.core.digest import Digest, digest
from grader.repair.bench import Mark
from grader.repair.landmarks import Landmarks
from grader.repair.slips import FACTORS, Slip
from grader.worker.protocol import Report

RUN_WORK, STEP_WORK = 50, 4
# How close an entry of a result is to the right one.
RIGHT, MULTIPLE, ONE_SLIP_AWAY, RIGHT_SHAPE, SOMETHING = 1.0, 0.75, 0.7, 0.35, 0.1
PER_RIGHT_VALUE = 0.12


class Probe:
    def __init__(self, case: Case):
        self.case, self.landmarks = case, Landmarks.read(case.landmarks)
        self.args = list(case.packed.values())
        self.answers = [digest(each) for each in case.answers]

    @property
    def effort(self) -> tuple[bool, bool, int]:
        """Lower for a case that says more, and for less work."""
        is_telling = not self.case.loose and all(
            any(part.size > 1e-6 for part in each.parts.values()) for each in self.answers
        )
        return not is_telling, not self.landmarks.slips, self.landmarks.work // 1000

    def mark(self, report: Report, may_change_arguments: bool) -> Mark:
        place = self.landmarks.place
        held = [each for each in report.held if each.kind in ("array", "float", "list")]
        found = PER_RIGHT_VALUE * len({place(each) for each in held} - {None})
        work = RUN_WORK + STEP_WORK * max(report.steps, 0)
        trail = tuple(f"{each.total:.6g}" for each in report.held)
        if report.result is None:
            closeness = found + 0.03 * min(len(report.held), 20) - 0.6
            return Mark(False, closeness, work, report.steps, len(trail) and trail[-1])
        scores, likely = max(
            (self._scores(report.result, each) for each in self.answers),
            key=lambda pair: sum(pair[0]),
        )
        breaks_rule = report.changed_arguments and not may_change_arguments
        # In a dict of many entries, each that comes right is still a large step.
        closeness = sum(scores) / min(len(scores), 2) + found - 0.3 * breaks_rule
        parts = report.result.parts.values()
        behaviour = tuple((each.shape, f"{each.total:.6g}") for each in parts), breaks_rule
        is_whole = any(each.kind in ("int", "bool") for each in parts)
        is_right = min(scores) == RIGHT and not breaks_rule
        return Mark(
            is_right,
            closeness,
            work,
            report.steps,
            (behaviour, is_whole and trail),
            scores.count(RIGHT),
            frozenset(likely),
        )

    def _scores(self, result: Digest, answer: Digest) -> tuple[list[float], list[Slip]]:
        scores: list[float] = []
        likely: list[Slip] = []
        parts, case = result.parts, self.case
        for key, want in answer.parts.items():
            got = parts.get(key)
            if got is None or got.kind in ("none", "other"):
                scores.append(0)
            elif (
                got.equals(want, key in case.signless)
                or key in case.loose
                and got.shape == want.shape
            ):
                scores.append(RIGHT)
            else:
                slips = self.landmarks.slips_behind(key, got)
                likely += slips
                if got.is_multiple_of(want):
                    scores.append(MULTIPLE)
                    likely += [] if slips else FACTORS
                elif slips and want.shape or slips and got.kind != "int":
                    scores.append(ONE_SLIP_AWAY if got.shape == want.shape else RIGHT_SHAPE)
                else:
                    scores.append(RIGHT_SHAPE if got.shape == want.shape else SOMETHING)
        return scores or [RIGHT], likely
