"""A folder's class: its students, the attempt that counts for each, and the decisions on them."""

from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from grader.core.errors import UserError
from grader.core.record import FORMAT, Attention, Result, Results
from grader.intake.download import HandIn
from grader.intake.match import Matcher
from grader.intake.roster import read_roster
from grader.intake.times import lms_time
from grader.staff import credits, history
from grader.staff.history import (
    About,
    Assign,
    Choose,
    Decision,
    Download,
    Event,
    Extend,
    Mark,
    SetScore,
    SetTime,
)
from grader.staff.owners import Owners, Student
from grader.staff.policy import Policy, in_utc, read_policy
from grader.staff.scoring import Scoring
from grader.staff.store import State, Store
from grader.staff.written import Questions

A = TypeVar("A", bound=About)
Settled = dict[str, tuple[Result, Attention | None]]
Rules = tuple[Matcher | None, Policy | None]


def read_rules(state: State) -> Rules:
    """The folder's roster and policy, as their files read now."""
    listing = state.roster or state.course_roster
    for option, path in (("roster", listing), ("policy", state.policy)):
        if path and not Path(path).is_file():
            raise UserError(
                f"This folder's {option}, {path}, is gone. "
                f"Run `grader grade` with --{option} FILE, or with --forget {option}."
            )
    option = "--roster-encoding" if state.encoding else "--encoding"
    encoding = (
        state.roster_encoding or (not state.roster and state.course_encoding) or state.encoding
    )
    topic = f"{state.assignment} {state.title}"
    roster = Matcher(read_roster(Path(listing), encoding, option), topic) if listing else None
    return roster, read_policy(Path(state.policy)) if state.policy else None


class Marks:
    """A folder's class, as its downloads, its decisions, the roster and the policy now make it."""

    def __init__(
        self,
        store: Store,
        decisions: list[Decision] | None = None,
        rules: Rules | None = None,
        like: "Marks | None" = None,
    ) -> None:
        """`like` has the same store and rules. What the decisions leave alone is taken from it."""
        self.store, self.state = store, store.state
        self.rules = self.roster, self.policy = rules or read_rules(self.state)
        path = store.folder / history.HISTORY
        self.decisions = history.read_history(path) if decisions is None else decisions
        self.events: list[Event] = [*store.downloads(), *self.decisions]
        events = history.in_force(self.events)
        self._owning: list[Event] = [e for e in events if isinstance(e, Assign | Download)]
        self.owners: Owners = (
            like.owners
            if like and like._owning == self._owning
            else Owners(store.hand_ins(), events, self.roster, self.state.teams, self.in_utc)
        )
        # By the digest of the work, and by question.
        self.answer_digests: dict[str | None, dict[str, str]] = like.answer_digests if like else {}
        self.questions, self.credits = Questions(self, events), credits.standing(events)
        self.students = dict(sorted(self.owners.students.items()))
        self._aliases: dict[str, list[Student]] = defaultdict(list)
        for student in self.students.values():
            for alias in student.aliases:
                self._aliases[alias].append(student)
        self._spellings = Counter(map(str.casefold, self.students))
        # Ids in the policy or the history that are nobody's.
        self._unknown: dict[str, str] = {}
        self.decided: dict[str, list[About]] = defaultdict(list)
        for event in events:
            if isinstance(event, About):
                self._file(event)
        self._extensions = self._by_student(
            self.policy.extensions if self.policy else {}, "an extension"
        )
        self._times = self._by_student(self.policy.submitted if self.policy else {}, "a time")

    def in_utc(self, time: datetime) -> datetime:
        return in_utc(time, self.policy)

    def find(self, id: str) -> Student | None:
        found = self._aliases.get(id, [])
        return self.students.get(id) or (found[0] if len(found) == 1 else None)

    def _file(self, event: About) -> None:
        """A decision stays with its student. If the roster changed their id, their work finds them."""
        authors = [s for s in self.owners.of.get(event.attempt or "", []) if s.id in self.students]
        known = self.owners.hand_ins
        if not authors and (old := known.get(event.attempt or "")) and old.upload:
            # Canvas's upload keeps its number when anonymous grading ends.
            same = [id for id in self.owners.of if known[id].upload == old.upload]
            authors = [s for id in same for s in self.owners.of[id] if s.id in self.students]
        for id in event.students:
            student = self.find(id)
            if event.who is None and event.digest:  # Format 1 named them by the download's id.
                called = [s for s in self._aliases.get(id, []) if self._has_digest(s, event.digest)]
                student = called[0] if len(called) == 1 else student
            is_theirs = student is not None and event.attempt in student.attempts
            follows_work = student is None or isinstance(event, SetScore | SetTime | Mark)
            if not is_theirs and follows_work and len(authors) == len(event.students) == 1:
                student = authors[0]
            if student:
                self.decided[student.id].append(event)
            elif isinstance(event, SetScore) and event.score is None:
                self._unknown.pop(id, None)
            elif isinstance(event, SetScore | Extend):
                self._unknown[id] = "an override" if isinstance(event, SetScore) else "an extension"

    def _has_digest(self, student: Student, digest: str) -> bool:
        return any(each.digest == digest for each in student.attempts.values())

    def _by_student(self, times: dict[str, datetime], what: str) -> dict[str, tuple[str, datetime]]:
        """A policy may also name a team."""
        found: dict[str, tuple[str, datetime]] = {}
        for id, time in sorted(times.items(), key=lambda pair: self.find(pair[0]) is not None):
            student = self.find(id)
            if not (members := [student] if student else self.team(id)):
                self._unknown[id] = what
            found |= {member.id: (id, time) for member in members}
        return found

    def team(self, name: str | None) -> list[Student]:
        return [student for student in self.students.values() if name and student.team == name]

    def last(self, student: Student, kind: type[A]) -> A | None:
        return next((e for e in reversed(self.decided[student.id]) if isinstance(e, kind)), None)

    def choice(self, student: Student) -> Choose | None:
        choice = self.last(student, Choose)
        return choice if choice and choice.attempt in student.attempts else None

    def counted(self, student: Student) -> HandIn | None:
        if (choice := self.choice(student)) and choice.attempt:
            return student.attempts[choice.attempt]
        return student.latest[0] if len(student.latest) == 1 else None

    def digest(self, student: Student) -> str | None:
        """Of the files to grade, which are then in the store."""
        attempt, choice = self.counted(student), self.choice(student)
        if attempt is None or attempt.digest is None:
            return None
        file, helpers = choice.file if choice else None, student.helpers(attempt)
        if not (file or helpers):
            return attempt.digest
        files = {
            n: d for each in (*helpers, attempt) for n, d in self.store.files(each.digest).items()
        }
        return self.store.put_files({file: files[file]} if file in files else files)

    def overrides(self, student: Student) -> dict[str | None, SetScore]:
        given = {e.function: e for e in self.decided[student.id] if isinstance(e, SetScore)}
        return {function: event for function, event in given.items() if event.score is not None}

    def settle(self, known: Settled | None = None) -> Results:
        """`known` has the students who need not be worked out again, and gets the others."""
        known = {} if known is None else known
        state, current = self.state, self.store.current()
        everyone, attention = [], []
        for student in self.students.values():
            if student.id not in known:
                known[student.id] = self.result(student, current)
            result, entry = known[student.id]
            everyone.append(result)
            attention += [entry] if entry else []
        for stray in {each.origin: each for each in self.owners.strays.values()}.values():
            attention.append(Attention(stray.origin, stray.stray or "", "stray", [], stray.id))
        for id, what in self._unknown.items():
            cause = f"There is {what} for this id, but no one student has it."
            attention.append(Attention(id, cause, "unknown id"))
        return Results(
            FORMAT,
            state.assignment,
            state.title,
            state.seed,
            state.confined,
            state.checks,
            everyone,
            attention,
            state.versions,
        )

    def result(self, student: Student, current: set[str]) -> tuple[Result, Attention | None]:
        """One student's result, and their one entry on the needs-attention list, if any."""
        scoring = Scoring(self, student)
        scoring.doubt_owner()
        credits.apply_credits(scoring.result, self.credits)
        scoring.apply_overrides()
        scoring.apply_policy()
        scoring.add_written()
        scoring.doubt_attempt(current)
        return scoring.result, scoring.entry()

    def given_time(self, student: Student, digest: str) -> tuple[datetime | None, bool]:
        """A time that is not the download's, and whether it was given for this attempt.

        The policy and Moodle's worksheet name no attempt, so the store notes which they first met.
        """
        given = {e.digest: e.time for e in self.decided[student.id] if isinstance(e, SetTime)}
        if digest in given:
            return given[digest], True
        id, time = self._times.get(student.id, (student.id, None))
        if time is None and student.person.submitted:
            try:
                time = lms_time(student.person.submitted)
            except (ValueError, OverflowError):
                time = None
        if time is None:
            return next(reversed(given.values()), None), False
        return time, self.state.times.setdefault(f"{id} {time}", digest) == digest

    def deadline(self, student: Student, policy: Policy) -> datetime:
        event = self.last(student, Extend)
        return (event and event.deadline) or self._extensions.get(
            student.id, ("", policy.deadline)
        )[1]

    def has_twin(self, student: Student) -> bool:
        return not student.is_listed and self._spellings[student.id.casefold()] > 1
