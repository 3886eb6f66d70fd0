"""One run of `grader grade`: collect the download, grade what changed, write the folder."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.core.course import Assignment
from grader.core.errors import UserError
from grader.core.record import Graded, Submission
from grader.intake.download import Attempt, read_download
from grader.intake.entries import readable
from grader.intake.roster import Roster
from grader.staff.collect import collect
from grader.staff.marks import read_rules
from grader.staff.overrides import OVERRIDES, read_overrides
from grader.staff.publish import OUTPUTS, SIMILARITY, Outcome, publish, write
from grader.staff.store import STORE, Entry, State, Store, open_store
from grader.worker import confine

REMEMBERED = ("roster", "policy", "pattern", "encoding")

# Passes results on as they come, given how many there will be.
Progress = Callable[[Iterator[Graded], int], Iterable[Graded]]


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
    if not (options.unconfined or options.scheduler or confine.available()):
        text = f"This system cannot confine student code: {confine.obstacle()}."
        raise UserError(f"{text} To go on anyway: --unconfined.")
    if options.student and options.drop_missing:
        raise UserError("--drop-missing applies to a whole download: leave out --student.")
    prepare(out, submissions)
    with open_store(out) as store:
        remember(store.state, assignment, options)
        read_overrides(out / OVERRIDES)  # A damaged file should stop the run before the long part.
        entries, notes = take_in(store, submissions, options)
        count = grade_changed(store, assignment, entries, submissions, options, progress)
        outcome = publish(store)
        outcome.notes = [f"Graded now: {count} of {len(entries)}.", *notes]
        if options.similarity:
            from grader.output.similarity import similarity_report

            handed_in = (result for result in outcome.results.submissions if result.functions)
            listings = {result.student: store.listing(result.digest) for result in handed_in}
            page = similarity_report(store.state.title, listings, assignment.starter)
            write(out / SIMILARITY, page.encode())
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
    state.seed, state.confined, state.finished = seed, confined, False
    for option in REMEMBERED:
        value = getattr(options, option)
        if value is not None or option in options.forget:
            text = str(value.absolute()) if isinstance(value, Path) else value
            if text and text != readable(text):
                raise UserError(f"--{option} {readable(text)} holds bytes that are not text.")
            setattr(state, option, text)


def take_in(store: Store, submissions: Path, options: Options) -> tuple[list[Entry], list[str]]:
    """Store the download and the options, or neither. Returns the entries that this run covers."""
    state, student = store.state, options.student
    roster, policy = read_rules(state)
    zone = ZoneInfo(policy.time_zone) if policy else UTC
    with (
        read_download(
            submissions, state.pattern, state.encoding, zone, assignment=state.assignment
        ) as download,
        store.together(),
    ):
        attempts = [each for each in download.attempts if is_meant(each, student, roster)]
        later = collect(store, attempts, policy, force=bool(student) or options.drop_missing)
        entries = {s: e for s, e in store.entries().items() if is_meant(e, student, roster)}
        if student and not entries:
            raise UserError(f"There is no submission of {student} in {submissions}.")
        missing = entries.keys() - {attempt.student for attempt in attempts}
        notes = []
        if options.drop_missing:
            state.attention = {}
            for each in missing:
                store.drop_entry(entries.pop(each).student)
        if missing:
            fate = "dropped" if options.drop_missing else "kept (--drop-missing drops them)"
            notes.append(f"Not in this download, and {fate}: {some(missing)}.")
        if later:
            notes.append(f"A later attempt from another download counts for: {some(later)}.")
        if not student:
            state.attention[readable(str(submissions))] = download.attention
        store.save()
    return list(entries.values()), notes


def is_meant(work: Attempt | Entry, student: str | None, roster: Roster | None) -> bool:
    if student in (None, work.student):
        return True
    person = roster.find(work.student, work.name, work.origin) if roster else None
    return person is not None and student in (person.student, *person.aliases)


def some(students: Iterable[str]) -> str:
    names = sorted(students)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def grade_changed(
    store: Store,
    assignment: Assignment,
    entries: list[Entry],
    download: Path,
    options: Options,
    progress: Progress,
) -> int:
    state = store.state
    key = f"{assignment.fingerprint()} {state.seed} {state.confined}"
    same_checks, state.key = state.key == key, key
    current = set() if options.student else store.current()
    pending = {e.student: e.digest for e in entries if e.digest and e.digest not in current}
    if same_checks and not pending:
        return 0

    from grader.grading.grader import Grader, Setup
    from grader.grading.pool import grade_all
    from grader.grading.setup import cores

    setup = Setup(assignment, state.seed, state.confined, (download, store.folder))
    work = (Submission(student, store.files(digest)) for student, digest in pending.items())
    # With a cluster, this grader only lists the checks, which needs no confinement.
    with Grader(replace(setup, confined=False) if options.scheduler else setup) as grader:
        state.checks, state.max_score = grader.checks, grader.max_score
        store.save()
        if options.scheduler:
            from grader.grading.cluster import grade_on_cluster

            results = grade_on_cluster(setup, grader.max_score, work, options.scheduler)
        else:
            jobs = options.jobs or len(cores())
            results = grade_all(grader, work, min(jobs, len(pending) or 1))
        for graded in progress(results, len(pending)):
            store.put_result(pending[graded.result.student], graded)
    return len(pending)
