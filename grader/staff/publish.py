"""Write a folder's results, sheets and pages from its store. No file is ever seen half written."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from grader.core.errors import UserError
from grader.core.record import Graded, Results
from grader.output.pages import class_report, page_name, student_page
from grader.output.sheets import grades_csv, grades_xlsx
from grader.output.summary import number
from grader.staff.marks import Marks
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


def write(path: Path, data: bytes | None) -> None:
    """Replace a file in one step, unless it holds this already. No data removes it."""
    if data is None:
        return path.unlink(missing_ok=True)
    if path.is_file() and path.read_bytes() == data:
        return None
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


Write = Callable[[Path, bytes | None], None]


@contextmanager
def all_or_nothing() -> Iterator[Write]:
    """A `write` whose files are put back as they were if the block fails."""
    originals: dict[Path, bytes | None] = {}

    def keep_and_write(path: Path, data: bytes | None) -> None:
        original = path.read_bytes() if path.is_file() else None
        write(path, data)
        originals.setdefault(path, original)

    try:
        yield keep_and_write
    except BaseException:
        for path, original in originals.items():
            write(path, original)
        raise


def publish(
    store: Store, marks: Marks | None = None, write: Write = write, only_changed: bool = False
) -> Outcome:
    """With `only_changed`, a student whose result is as it was keeps their page untouched."""
    folder, state = store.folder, store.state
    results = (marks or Marks(store)).settle()
    write_pages(store, results, write, only_changed)
    write(folder / "results.json", msgspec.json.format(msgspec.json.encode(results)) + b"\n")
    write(folder / "grades.csv", grades_csv(results))
    write(folder / "report.html", class_report(results).encode())
    write(folder / "grades.xlsx", grades_xlsx(results))
    moved, students = {}, {result.student for result in results.submissions}
    for result in results.submissions:
        ids = (result.student, *(each for each in result.aliases if each not in students))
        before = [state.scores[each] for each in ids if each in state.scores]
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


def write_pages(store: Store, results: Results, write: Write, only_changed: bool) -> None:
    """The names are saved first, so that a page of ours can always be told from a user's file."""
    paths = page_paths(store.folder, results)
    names = [path.name for path in paths.values()]
    for name in set(store.state.pages) - set(names):
        write(store.folder / FEEDBACK / name, None)
    store.state.pages = names
    store.save()
    before, shown = store.state.shown if only_changed else {}, {}
    for result in results.submissions:
        if path := paths.get(result.student):
            shown[path.name] = zlib.crc32(msgspec.json.encode(result))
            if before.get(path.name) != shown[path.name] or not path.exists():
                page = student_page(results, Graded(result, store.listing(result.digest)))
                write(path, page.encode())
    store.state.shown = shown
