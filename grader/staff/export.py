"""One run of `grader export`. The folder is brought up to date first, so both say the same."""

from pathlib import Path

from grader.core.errors import UserError
from grader.intake.entries import readable
from grader.output import classlist, formgrader, sheets
from grader.output.bundle import feedback_zip
from grader.output.gradebook import fill_gradebook
from grader.output.junit import junit_xml
from grader.output.summary import unmarked
from grader.staff.form import find_form
from grader.staff.history import HISTORY
from grader.staff.marks import Marks
from grader.staff.marksheet import marking_sheet
from grader.staff.publish import OUTPUTS, Outcome, page_paths, publish, to_students, write
from grader.staff.store import STORE, open_graded

SUFFIXES = {"feedback": ".zip", "junit": ".xml", "marking": ".xlsx"}


def export_file(
    kind: str,
    folder: Path,
    out: Path | None = None,
    sheet: Path | None = None,
    column: str | None = None,
    encoding: str | None = None,
    points: float | None = None,
    hide_names: bool = False,
    lang: str | None = None,
) -> Outcome:
    """`sheet` is the teacher's own file, of which a copy is filled in."""
    with open_graded(folder) as store:
        state = store.state
        suffix = sheet.suffix if sheet and kind == "sheet" else SUFFIXES.get(kind, ".csv")
        out = out or Path(f"{state.assignment}-{kind}{suffix}")
        ours = [folder / name for name in (*OUTPUTS, STORE, HISTORY)]
        inputs = state.inputs() + ([sheet] if sheet else [])
        if sheet and encoding is None and sheet.resolve() in map(Path.resolve, state.inputs()):
            encoding = state.roster_encoding or state.course_encoding or state.encoding
        if out.resolve() in [path.resolve() for path in ours + inputs]:
            raise UserError(f"The export would overwrite {out}. Name another file with --out.")
        state.lang = lang or state.lang
        find_form(store)
        outcome = publish(store, marks := Marks(store), only_changed=True)
        results, notes = outcome.results, list[str]()
        if sheet and kind == "canvas":
            data, notes = classlist.canvas(results, sheet, column, encoding)
        elif sheet and kind == "moodle":
            data, notes = classlist.moodle(results, sheet, encoding)
        elif sheet and column:
            data, notes = classlist.any_sheet(results, sheet, column, points, encoding)
        elif kind == "brightspace":
            data, notes = sheets.brightspace(results, column)
        elif kind == "feedback":
            # Without a score, a page speaks to staff and may name another student's file.
            pages = page_paths(folder, results)
            held = [r.student for r in results.submissions if r.status == "needs attention"]
            notes = [f"{student} has no score yet, and is left out." for student in held]
            data, more = feedback_zip(results, {s: pages[s] for s in pages.keys() - held})
            notes += more
        elif kind == "marking":
            data = marking_sheet(marks, results, hide_names, out.suffix.lower() == ".csv")
        else:
            data = junit_xml(results)
        write(out, data)
    return finish(outcome, [*notes, f"Wrote {out}."])


def export_nbgrader(folder: Path, course: Path, unscored: bool = False) -> Outcome:
    with open_graded(folder) as store:
        find_form(store)
        outcome = publish(store, marks := Marks(store), only_changed=True)
        place, questions = readable(str(course.resolve())), marks.questions
        work = {result.student: result.digest for result in outcome.results.submissions}
        before = store.state.exported_work
        with to_students(store.state):
            filled = fill_gradebook(
                outcome.results,
                course,
                lambda result: formgrader.Work(
                    store.listing(result.digest),
                    store.files(result.digest),
                    questions.answers(result.digest, result.file),
                ),
                write,
                store.state.exported.get(place, []),
                unscored,
                {student for student in before if before[student] != work.get(student)},
            )
        store.state.exported[place] = filled.students
        store.state.exported_work = work
        store.save()
    return finish(outcome, [*filled.notes, f"Wrote the gradebook of {course}."])


def finish(outcome: Outcome, notes: list[str]) -> Outcome:
    results = outcome.results
    if count := len(results.needs_attention):
        outcome.notes.append(f"Still on the report's needs-attention list: {count}.")
    if count := unmarked(results):
        outcome.notes.append(f"Students with an unmarked answer, and so no total: {count}.")
    for result in results.submissions:
        if any(override.stale for override in result.overrides):
            outcome.notes.append(f"{result.student} has an override from before the latest work.")
    if results.seed is None:
        outcome.notes.append("Only the public checks ran.")
    outcome.notes += notes
    return outcome
