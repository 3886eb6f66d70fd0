"""One run of `grader grade`: collect the download, grade what changed, write the folder."""

import secrets
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.core.course import Assignment
from grader.core.errors import UserError
from grader.core.versions import hold_to_release
from grader.intake.download import read_download
from grader.intake.entries import readable
from grader.staff.collect import collect
from grader.staff.form import form_of
from grader.staff.marks import Marks
from grader.staff.publish import OUTPUTS, Outcome, publish
from grader.staff.regrade import Progress, grade_changed
from grader.staff.store import STORE, State, Store, open_store
from grader.staff.term import read_term
from grader.worker import confine

REMEMBERED = ("roster", "policy", "pattern", "encoding", "roster_encoding", "teams", "lang")


@dataclass(frozen=True)
class Options:
    """The command's options, by the same names."""

    jobs: int | None = None
    seed: int | None = None
    student: str | None = None
    roster: Path | None = None
    policy: Path | None = None
    pattern: str | None = None
    encoding: str | None = None
    roster_encoding: str | None = None
    teams: bool | None = None
    lang: str | None = None
    forget: tuple[str, ...] = ()
    drop_missing: bool = False
    similarity: bool = False
    unconfined: bool = False
    scheduler: str | None = None


def grade_class(
    assignment: Assignment,
    submissions: Path,
    out: Path,
    options: Options | None = None,
    progress: Progress = lambda results, count: results,
) -> Outcome:
    options, submissions, out = options or Options(), submissions.resolve(), out.resolve()
    if not (options.unconfined or options.scheduler):
        confine.require()
    if options.student and options.drop_missing:
        raise UserError("--drop-missing applies to a whole download: leave out --student.")
    hold_to_release(assignment)
    prepare(out, submissions)
    with open_store(out) as store:
        remember(store.state, assignment, options)
        marks, notes = take_in(store, assignment, submissions, options)
        one = marks.find(options.student) if options.student else None
        students = [each for each in ([one] if one else marks.students.values()) if each.latest]
        digests = list(map(marks.digest, students))
        count = grade_changed(
            store, assignment, digests, bool(one), options.jobs, options.scheduler, progress
        )
        outcome = publish(store, marks, compare=options.similarity)
        outcome.notes = [f"Graded now: {count} of {len(students)}.", *notes]
    return outcome


def prepare(out: Path, submissions: Path) -> None:
    if out.is_relative_to(submissions):
        raise UserError(f"{out} would be read as a submission. Put --out outside {submissions}.")
    foreign = [name for name in OUTPUTS if (out / name).exists()]
    if foreign and not (out / STORE).exists():
        raise UserError(f"Grading would overwrite {out / foreign[0]}. Choose another --out folder.")
    out.mkdir(parents=True, exist_ok=True)


def remember(state: State, assignment: Assignment, options: Options) -> None:
    """Lay this run's options over the folder's. Nothing is saved yet."""
    name = assignment.name
    if state.assignment not in ("", name):
        raise UserError(f"That folder holds results of {state.assignment}. Choose another --out.")
    if assignment.staff is None and state.seed is not None:
        raise UserError(
            f"That folder was graded with hidden checks, and there is no solutions/{name} here. "
            "Name the course with --course."
        )
    if assignment.staff is None and options.seed is not None:
        raise UserError(f"--seed is for hidden checks: name the course that has solutions/{name}.")
    seed = state.seed if options.seed is None else options.seed
    if assignment.staff and seed is None:
        seed = secrets.randbits(32)
    confined = not options.unconfined
    if options.student and state.assignment and (seed, confined) != (state.seed, state.confined):
        raise UserError("A class has one seed and one confinement. Change them without --student.")
    state.assignment, state.title = name, assignment.settings.title
    state.form = form_of(assignment)
    state.seed, state.confined, state.finished = seed, confined, False
    root = (assignment.staff or assignment.public).parents[1]
    term = read_term(root)
    state.course, state.course_roster = readable(str(root)), term.roster
    state.course_encoding, state.course_language = term.roster_encoding, term.language
    for option in REMEMBERED:
        value = getattr(options, option)
        if value is not None or option.replace("_", "-") in options.forget:
            text = str(value.absolute()) if isinstance(value, Path) else value
            if isinstance(text, str) and text != readable(text):
                raise UserError(f"--{option} {readable(text)} holds bytes that are not text.")
            setattr(state, option, text)


def take_in(
    store: Store, assignment: Assignment, submissions: Path, options: Options
) -> tuple[Marks, list[str]]:
    """Store the download and the options, or neither."""
    state = store.state
    with store.together():
        before = Marks(store)
        if state.scores and not state.shown:
            before.settle()  # Format 1 did not note which attempt a policy's time was given for.
        found = read_download(
            submissions,
            state.pattern,
            state.encoding,
            ZoneInfo(before.policy.time_zone) if before.policy else UTC,
            assignment=assignment.settings.nbgrader or state.assignment,
            graded=assignment.settings.functions,
            roster=before.roster,
        )
        taken = collect(before, submissions, found, options.student, options.drop_missing)
        store.save()
    return taken
