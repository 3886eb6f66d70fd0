"""Write a folder's results, sheets and pages from its store. No file is ever seen half written."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from grader.core.errors import UserError
from grader.core.record import Graded, Results
from grader.output.pages import class_report, page_name, student_page
from grader.output.sheets import grades_csv, grades_xlsx
from grader.output.summary import number
from grader.staff.marks import Marks
from grader.staff.overrides import OVERRIDES, read_overrides
from grader.staff.store import Store

FEEDBACK = "feedback"
SIMILARITY = "similarity.html"
OUTPUTS = ("results.json", "grades.csv", "grades.xlsx", "report.html", FEEDBACK, SIMILARITY)


@dataclass
class Outcome:
    results: Results
    # The score before and now, of each student whose score differs from the last one written.
    moved: dict[str, tuple[float | None, float | None]]
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        moves = [f"  {s}: {shown(old)} -> {shown(new)}" for s, (old, new) in self.moved.items()]
        return [*(["Scores that moved:"] if moves else []), *moves, *self.notes]


def shown(score: float | None) -> str:
    return "no score" if score is None else number(score)


def publish(store: Store) -> Outcome:
    folder, state = store.folder, store.state
    results = Marks(store).settle(read_overrides(folder / OVERRIDES))
    write_pages(store, results)
    write(folder / "results.json", msgspec.json.format(msgspec.json.encode(results)) + b"\n")
    write(folder / "grades.csv", grades_csv(results))
    write(folder / "report.html", class_report(results).encode())
    write(folder / "grades.xlsx", grades_xlsx(results))
    moved = {}
    for result in results.submissions:
        before = [state.scores[i] for i in (result.student, *result.aliases) if i in state.scores]
        if before and before[0] != result.score:
            moved[result.student] = (before[0], result.score)
    state.scores = {result.student: result.score for result in results.submissions}
    state.finished = True
    store.save()
    return Outcome(results, moved)


def page_paths(folder: Path, results: Results) -> dict[str, Path]:
    return {
        result.student: folder / FEEDBACK / page_name(result.student)
        for result in results.submissions
        if result.status != "no submission" or result.overrides
    }


def write_pages(store: Store, results: Results) -> None:
    """The names are saved first, so that a page of ours can always be told from a user's file."""
    paths = page_paths(store.folder, results)
    names = [path.name for path in paths.values()]
    for name in set(store.state.pages) - set(names):
        (store.folder / FEEDBACK / name).unlink(missing_ok=True)
    store.state.pages = names
    store.save()
    for result in results.submissions:
        if result.student in paths:
            page = student_page(results, Graded(result, store.listing(result.digest)))
            write(paths[result.student], page.encode())


def write(path: Path, data: bytes) -> None:
    """Replace a file in one step, unless it holds this already."""
    if path.is_file() and path.read_bytes() == data:
        return
    partial = path.with_name(".eigengrade-partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from None
