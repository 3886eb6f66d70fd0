"""Write a folder's results, sheets and pages from its store. No file is ever seen half written."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from grader.core.course import ENGINE, Course
from grader.core.errors import UserError
from grader.core.language import speaking, spoken
from grader.core.record import Graded, Result, Results
from grader.output.pages import class_report, has_page, page_name, student_page
from grader.output.sheets import grades_csv, grades_xlsx
from grader.output.summary import number
from grader.staff.marks import Marks
from grader.staff.store import State, Store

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
    store: Store,
    marks: Marks | None = None,
    write: Write = write,
    only_changed: bool = False,
    compare: bool = False,
    results: Results | None = None,
) -> Outcome:
    """With `only_changed`, a student whose result is as it was keeps their page untouched.

    The similarity page is written with `compare`, and kept up to date for as long as it is there.
    """
    folder, state, marks = store.folder, store.state, marks or Marks(store)
    results = results or marks.settle()
    with to_students(state):
        write_pages(marks, results, write, only_changed)
    plain = replace(results, submissions=[replace(r, wording={}) for r in results.submissions])
    write(folder / "results.json", msgspec.json.format(msgspec.json.encode(plain)) + b"\n")
    write(folder / "grades.csv", grades_csv(results))
    if is_compared := compare or (folder / SIMILARITY).exists():
        write_similarity(store, results, write, again=compare)
    write(folder / "report.html", class_report(results, is_compared).encode())
    write(folder / "grades.xlsx", grades_xlsx(results))
    moved, students = {}, {result.student for result in results.submissions}
    for result in results.submissions:
        ids = (result.student, *(each for each in result.aliases if each not in students))
        before = [state.scores[each] for each in ids if each in state.scores]
        if before and before[0] != posted(result):
            moved[result.student] = (before[0], posted(result))
    state.scores = {result.student: posted(result) for result in results.submissions}
    state.finished = True
    store.save()
    return Outcome(results, moved)


def to_students(state: State) -> AbstractContextManager[None]:
    """Speak the class's language, with the catalogues of the course that graded it."""
    language, assignment = state.lang or state.course_language or "en", None
    if language != "en":
        with suppress(UserError):
            assignment = Course(Path(state.course or ENGINE)).assignment(state.assignment)
    return speaking(language, assignment)


def posted(result: Result) -> float | None:
    """The total, or while there is none, the score of the code."""
    return result.score if result.final.score is None else result.final.score


def write_similarity(store: Store, results: Results, write: Write, again: bool) -> None:
    # A team's work is compared once, so that its members are not paired.
    handed_in = {each.attempt: each for each in results.submissions if each.functions}.values()
    state, seen = store.state, [(each.student, each.name, each.digest) for each in handed_in]
    checksum = zlib.crc32(msgspec.json.encode([state.key, seen]))
    if again or state.compared != checksum:
        from grader.output.similarity import similarity_report

        everyone = [Graded(each, store.listing(each.digest)) for each in handed_in]
        page = similarity_report(state.title, everyone, state.form.starter if state.form else "")
        write(store.folder / SIMILARITY, page.encode())
        state.compared = checksum


def page_paths(folder: Path, results: Results) -> dict[str, Path]:
    return {
        result.student: folder / FEEDBACK / page_name(result.student)
        for result in results.submissions
        if has_page(result)
    }


def write_pages(marks: Marks, results: Results, write: Write, only_changed: bool) -> None:
    """The names are saved first, so that a page of ours can always be told from a user's file."""
    store, state = marks.store, marks.state
    paths = page_paths(store.folder, results)
    names = [path.name for path in paths.values()]
    for name in set(state.pages) - set(names):
        write(store.folder / FEEDBACK / name, None)
    state.pages = names
    store.save()
    state.shown = {name: state.shown.get(name, 0) if only_changed else 0 for name in names}
    for result in results.submissions:
        if path := paths.get(result.student):
            checksum = zlib.crc32(msgspec.json.encode([spoken(), result]))
            if state.shown[path.name] != checksum or not path.exists():
                graded = Graded(result, store.listing(result.digest))
                write(path, student_page(results, graded, marks.questions.marked(result)).encode())
                state.shown[path.name] = checksum
