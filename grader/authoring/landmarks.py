"""Record what correct methods compute on the way, and what they answer after one slip."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.core.cases import Case
from grader.core.digest import Digest, digest
from grader.repair import edits, lines, switch
from grader.repair.landmarks import Landmarks
from grader.worker.channel import Stopped
from grader.worker.clock import Clock
from grader.worker.protocol import Report, Try
from grader.worker.runner import Runner
from grader.worker.variants import Variants

# Larger values are left out, and so are the values of a loop after its first rounds.
MAX_ENTRIES, MAX_VALUES = 300, 150
MAX_STEPS, BATCH = 3000, 100
# Only edits up to this cost are made as slips.
SLIP_COST = 3.5


class Recorder(Variants):
    def __init__(self, names: dict[str, Any]):
        super().__init__(names)
        # The first and the last value of each expression.
        self.values: dict[tuple[int, int | str], list[Any]] = {}

    def see(self, line: int, key: int | str, value: Any) -> Any:
        kept = self.values.setdefault((line, key), [])
        kept[1:] = [value.copy() if isinstance(value, np.ndarray) else value]
        return super().see(line, key, value)


def add_landmarks(cases: list[Case], methods: list[tuple[dict[str, Any], Runner]]) -> None:
    """To the cases of one function. A method is its names in this process, and its worker."""
    found, done = [Landmarks() for _ in cases], set()
    for names, runner in methods:
        code = lines.read(lines.reached(runner.program.statements, [cases[0].function]))
        if (text := lines.write(code)) in done:
            continue
        done.add(text)
        with contextlib.closing(Recorder(names)) as recorder, contextlib.closing(runner):
            for case, own in zip(cases, found):
                report = _add_values(own, recorder, code, case)
                if case.number == 1 and report.result and report.evaluations < MAX_STEPS:
                    _add_slips(own, _slipped(runner, code, report.seen, case), case)
    for case, own in zip(cases, found):
        case.landmarks = own.packed()


def _add_values(found: Landmarks, recorder: Recorder, code: lines.Lines, case: Case) -> Report:
    recorder.values = {}
    recorder.handle(switch.watched(code))
    (report,) = recorder.handle(Try(case.function, [0], [[*case.packed.values()]], MAX_STEPS))
    found.work = max(found.work, report.evaluations)
    arrays = [*found.values, *_arrays([v for kept in recorder.values.values() for v in kept])]
    unique = {(each.shape, f"{digest(each).total:.7g}"): each for each in arrays}
    found.values = list(unique.values())[:MAX_VALUES]
    return report


def _add_slips(found: Landmarks, results: Iterator[tuple[str, Digest]], case: Case) -> None:
    wanted = digest(case.answers[0]).parts
    for label, result in results:
        for key in wanted.keys() & result.parts.keys() - set(case.loose):
            got = result.parts[key]
            if 1e-9 < got.size < 1e12 and not got.equals(wanted[key], signless=True):
                sizes = found.slips.setdefault(key, {}).setdefault(label, [])
                sizes[:] = sorted({*sizes, float(f"{got.size:.7g}")})
    found.slips = dict(sorted(found.slips.items()))


def _arrays(values: list[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, dict):
            yield from _arrays(list(value.values()))
        elif digest(value).size and digest(value).kind != "bool":
            array = np.asarray(value).real
            if array.size <= MAX_ENTRIES and np.isfinite(array).all():
                yield array


def _slipped(
    runner: Runner, code: lines.Lines, seen: edits.Seen, case: Case
) -> Iterator[tuple[str, Digest]]:
    """The results of a method with one slip. Such code may do anything, so it runs in a worker."""
    every = [
        edit
        for at, site in edits.sites(code, seen)
        for edit in edits.changes(code, at, site)
        if edit.cost <= SLIP_COST and isinstance(edit.new, str)
    ]
    for start in range(0, len(every), BATCH):
        batch = every[start : start + BATCH]
        variants, args = list(range(1, len(batch) + 1)), [*case.packed.values()]
        with contextlib.suppress(Stopped, SyntaxError), runner.timed(Clock(runner.seconds)):
            session = runner.session()
            session.request(switch.switched(code, [(each.at, each.text(code)) for each in batch]))
            reports = session.request(Try(case.function, variants, [args], MAX_STEPS)).reports
            for edit, report in zip(batch, reports):
                if report.result:
                    yield edit.slip.opposite.label, report.result
