"""From a download into the store. Each adds to the class, since it may hold late work only."""

from grader.core.errors import NotASubmission
from grader.intake.download import Attempt
from grader.intake.names import recognise
from grader.staff.policy import Policy, in_utc
from grader.staff.store import Entry, Store


def collect(store: Store, attempts: list[Attempt], policy: Policy | None, force: bool) -> list[str]:
    """Store each attempt. Returns the students who keep a later one, which `force` replaces too."""
    stored = store.entries()
    owners = {attempt.origin: attempt.student for attempt in attempts}
    for old in list(stored.values()):
        # A new pattern reads the same entry as another student's.
        if owners.get(old.origin, old.student) != old.student:
            store.drop_entry(stored.pop(old.student).student)
    superseded = []
    for attempt in attempts:
        entry = read_entry(store, attempt)
        known = stored.get(entry.student)
        if known and not force and is_later(known, entry, policy):
            superseded.append(entry.student)
        elif known != entry:
            store.put_entry(entry)
    return superseded


def read_entry(store: Store, attempt: Attempt) -> Entry:
    entry = Entry(attempt.student, attempt.origin, attempt.name, attempt.submitted)
    label = recognise(attempt.origin)
    if label and label.when and entry.submitted:
        entry.submitted = entry.submitted.replace(tzinfo=None)
    if label and label.system == "Canvas":
        entry.late = attempt.late or label.late
    try:
        entry.digest = store.put_files(attempt.read().files)
    except NotASubmission as error:
        entry.problem = str(error)
    return entry


def is_later(known: Entry, entry: Entry, policy: Policy | None) -> bool:
    """Whether `known` is other, later work. The same work may have had its time put right."""
    if known.digest == entry.digest:
        return False
    if known.submitted and entry.submitted:
        return in_utc(known.submitted, policy) > in_utc(entry.submitted, policy)
    return known.late is True and entry.late is False
