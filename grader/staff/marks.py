"""From stored results to the scores that count: the attempt, then overrides, then lateness."""

import hashlib
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from grader.core.errors import UserError
from grader.core.record import FORMAT, Attention, Doubt, Override, Result, Results
from grader.intake.download import HandIn
from grader.intake.match import Matcher, is_named
from grader.intake.roster import read_roster
from grader.intake.times import lms_time
from grader.staff import history
from grader.staff.history import About, Accept, Choose, Decision, Event, Extend, SetScore, SetTime
from grader.staff.owners import Owners, Student
from grader.staff.policy import Policy, in_utc, read_policy
from grader.staff.store import State, Store

A = TypeVar("A", bound=About)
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
    roster = Matcher(read_roster(Path(listing), encoding, option)) if listing else None
    return roster, read_policy(Path(state.policy)) if state.policy else None


class Marks:
    """A folder's class, as its downloads, its decisions, the roster and the policy now make it."""

    def __init__(
        self, store: Store, decisions: list[Decision] | None = None, rules: Rules | None = None
    ) -> None:
        self.store, self.state = store, store.state
        self.rules = self.roster, self.policy = rules or read_rules(self.state)
        path = store.folder / history.HISTORY
        self.decisions = history.read_history(path) if decisions is None else decisions
        self.events: list[Event] = [*store.downloads(), *self.decisions]
        events = history.in_force(self.events)
        self.owners = Owners(store.hand_ins(), events, self.roster, self.state.teams, self.in_utc)
        self.students = dict(sorted(self.owners.students.items()))
        self._aliases: dict[str, list[Student]] = defaultdict(list)
        for student in self.students.values():
            for alias in aliases(student):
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
            follows_work = student is None or isinstance(event, SetScore | SetTime)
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

    def settle(self) -> Results:
        state, current = self.state, self.store.current()
        everyone, attention = [], []
        for student in self.students.values():
            result, entry = self.result(student, current)
            everyone.append(result)
            attention += [entry] if entry else []
        for id, stray in self.owners.strays.items():
            attention.append(Attention(stray.origin, stray.stray or "", "stray", [], id))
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
        case = _Case(self, student)
        case.doubt_owner()
        case.apply_overrides()
        case.apply_policy()
        case.doubt_attempt(current)
        return case.result, case.entry()

    def given_time(self, student: Student, digest: str) -> tuple[datetime | None, bool]:
        """A time that is not the download's, and whether it was given for this attempt.

        The policy and Moodle's worksheet name no attempt, so the store notes which they first met.
        """
        if (event := self.last(student, SetTime)) and event.digest == digest:
            return event.time, True
        id, time = self._times.get(student.id, (student.id, None))
        if time is None and student.person.submitted:
            try:
                time = lms_time(student.person.submitted)
            except (ValueError, OverflowError):
                time = None
        if time is None:
            return (event.time if event else None), False
        return time, self.state.times.setdefault(f"{id} {time}", digest) == digest

    def deadline(self, student: Student, policy: Policy) -> datetime:
        event = self.last(student, Extend)
        return (event and event.deadline) or self._extensions.get(
            student.id, ("", policy.deadline)
        )[1]

    def has_twin(self, student: Student) -> bool:
        return not student.is_listed and self._spellings[student.id.casefold()] > 1


class _Case:
    """Works out one student's result, and gathers the doubts about it."""

    def __init__(self, marks: Marks, student: Student) -> None:
        self.marks, self.student = marks, student
        self.attempt = attempt = marks.counted(student)
        self.doubts: dict[Doubt, str] = {}
        self.holds: list[Doubt] = []
        self.is_final = False
        digest = marks.digest(student)
        stored = marks.store.result(digest) if digest else None
        self.result = result = stored or Result(
            "", "no submission", None, marks.state.max_score, {}
        )
        result.student, result.team = student.id, student.team
        result.name = student.person.name or next((c.name for c in student.claims if c.name), None)
        result.aliases = aliases(student)
        claimed = [(c.kind, c.student) for c in student.claims if c.kind not in ("text", "own")]
        result.ids = dict([*claimed, *reversed(student.person.ids)])
        if attempt:
            result.origin, result.attempt = attempt.origin, attempt.id
            result.submitted = attempt.submitted and marks.in_utc(attempt.submitted)
            if attempt.problem:
                self.hold("unreadable", attempt.problem)
            elif stored is None:
                self.hold("not graded", "This has not been graded yet. Run `grader grade` again.")
            elif stored.score is None:
                cause, result.problem = stored.problem or "", None
                self.hold("no score", cause)
        elif student.latest:
            listing = ", ".join(each.origin for each in student.latest)
            self.hold("several", f"Several submissions match: {listing}.")
        if student.latest or attempt:
            # With no files to go by, a decision still has to notice that something else came.
            seen = repr(
                [
                    (a.origin, a.digest, a.problem)
                    for a in ([attempt] if attempt else student.latest)
                ]
            )
            result.digest = digest or hashlib.sha256(seen.encode()).hexdigest()

    def hold(self, kind: Doubt, cause: str) -> None:
        self.doubts[kind] = cause
        self.holds.append(kind)
        self.result.status, self.result.score = "needs attention", None
        self.result.problem = " ".join(self.doubts[each] for each in self.holds)

    def doubt_owner(self) -> None:
        student = self.student
        if self.marks.roster and not student.is_listed:
            origin = student.latest[0].origin
            if student.likely:
                whose = " or ".join(student.likely[:5])
                self.hold("whose", f"{origin} could be {whose} on the roster.")
            else:
                self.doubts["not on roster"] = f"{origin} matches nobody on the roster."
        elif group := self._canvas_group():
            self.doubts["unlisted team"] = (
                f"Canvas names this work {group}, which may be a group's. "
                "To credit all its members, give a roster with their groups."
            )
        elif self.marks.has_twin(student):
            self.doubts["twin"] = "Another id differs only in letter case. Are they one student?"

    def _canvas_group(self) -> str | None:
        """Canvas files a group's work under one member's id and the group's name."""
        person = self.student.person
        for claim in self.attempt.claims if self.attempt and not self.student.team else []:
            is_theirs = claim.kind == "canvas" and ("canvas", claim.student) in person.ids
            if is_theirs and claim.name and person.name and not is_named(person, claim.name):
                return claim.name
        return None

    def apply_overrides(self) -> None:
        result = self.result
        for function, event in self.marks.overrides(self.student).items():
            assert event.score is not None
            if cause := objection(event, result):
                self.hold("bad override", cause)
                continue
            if function is not None:
                result.functions[function].score = event.score
            stale = event.digest != result.digest
            result.overrides.append(
                Override(
                    event.score, event.comment, function, event.digest, stale, event.who, event.when
                )
            )
            if stale:
                self.doubts["old override"] = "An override was given for another attempt."
        if result.overrides and result.score is not None:
            result.score = round(sum(each.score for each in result.functions.values()), 6)
        for override in result.overrides:
            if override.function is None:
                result.score, result.problem, self.is_final = override.score, None, True
                if result.status == "needs attention":
                    result.status = "graded"
                # A score by hand settles all but whose work it is.
                self.doubts = {
                    k: c for k, c in self.doubts.items() if k == "whose" or k not in self.holds
                }
                self.holds = []

    def apply_policy(self) -> None:
        result, attempt, policy = self.result, self.attempt, self.marks.policy
        if attempt is None:
            return
        time, is_current = self.marks.given_time(self.student, attempt.digest or attempt.id)
        if time and is_current:
            result.submitted = self.marks.in_utc(time)
        elif attempt.warning:
            self.doubts["warning"] = attempt.warning
        if policy is None or result.score is None or self.is_final:
            return
        if time and not is_current:
            cause = f"The time {time} was given for another attempt."
            if attempt.submitted is None and attempt.late is not False:
                self.hold("old time", cause)
                return
            self.doubts["old time"] = cause
        if result.submitted:
            days = policy.days_late(result.submitted, self.marks.deadline(self.student, policy))
            result.days_late = float(days)
            result.penalty = policy.penalty(days, result.score, result.max_score)
            result.score = round(result.score - result.penalty, 6)
        elif attempt.late:
            self.hold("no time", "Canvas marks it late, with no time.")
        elif attempt.late is None and not policy.undated_on_time:
            self.hold("no time", "The download does not say when it came.")

    def doubt_attempt(self, current: set[str]) -> None:
        student, choice = self.student, self.marks.choice(self.student)
        if self.result.functions and self.result.digest not in current:
            self.doubts["old checks"] = (
                "Graded with earlier checks. Run `grader grade` without --student."
            )
        if choice:
            if not {each.id for each in student.latest} <= {*choice.latest, choice.attempt}:
                self.doubts["old choice"] = "Another attempt has come since this one was chosen."
        elif student.rivals:
            self.doubts["team differs"] = (
                f"{', '.join(student.rivals)} of the same team handed in other work."
            )
        elif student.passed_over:
            origin = student.passed_over[-1].origin
            self.doubts["passed over"] = (
                f"{origin} came later but holds no answer, so the earlier attempt counts."
            )

    def entry(self) -> Attention | None:
        student, result = self.student, self.result
        for event in self.marks.decided[student.id]:
            if isinstance(event, Accept) and event.digest == result.digest:
                self.doubts = {
                    k: c for k, c in self.doubts.items() if k in self.holds or k not in event.kinds
                }
        if not self.doubts:
            return None
        kinds = sorted(
            self.doubts,
            key=lambda kind: (kind not in ("whose", "not on roster"), kind not in self.holds),
        )
        cause = " ".join(self.doubts[kind] for kind in kinds)
        owners = student.likely if not student.is_listed and self.marks.roster else [student.id]
        cause = f"{cause} {REMEDIES[kinds[0]]}" if kinds[0] in REMEDIES else cause
        return Attention(student.id, cause, kinds[0], owners, result.attempt, kinds[1:])


REMEDIES: dict[Doubt, str] = {
    "whose": "Say whose it is with `grader assign`.",
    "not on roster": "Say whose it is with `grader assign`.",
    "several": "Pick one with `grader choose`.",
    "team differs": "Pick one with `grader choose --team`.",
    "no time": "Give one with `grader time` or in the policy's [submitted], or set undated_on_time.",
    "old time": "Give this one's with `grader time`.",
    "old override": "Repeat the override to confirm it.",
}


def aliases(student: Student) -> list[str]:
    ids = [*(claim.student for claim in student.claims), *(id for _, id in student.person.ids)]
    return [each for each in dict.fromkeys(ids) if each != student.id]


def objection(decision: SetScore, result: Result) -> str | None:
    """Why an override does not fit a result."""
    name = decision.function
    if name is not None and name not in result.functions:
        graded = ", ".join(result.functions) or "none, so only the whole score can be set"
        return f"There is no function {name} to override. Graded functions: {graded}."
    most = result.max_score if name is None else result.functions[name].max_score
    if decision.score is not None and not 0 <= decision.score <= most:
        return f"An override of {decision.score:g} is not between 0 and {most:g}."
    return None
