"""From stored results to the scores that count: the roster, then overrides, then lateness."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from grader.core.errors import UserError
from grader.core.record import FORMAT, Attention, Result, Results
from grader.intake.roster import Person, Roster, read_roster
from grader.staff import overrides
from grader.staff.overrides import Decision
from grader.staff.policy import Policy, in_utc, read_policy
from grader.staff.store import Entry, State, Store


def read_rules(state: State) -> tuple[Roster | None, Policy | None]:
    """The folder's roster and policy, as their files read now."""
    for option, path in (("roster", state.roster), ("policy", state.policy)):
        if path and not Path(path).is_file():
            raise UserError(
                f"This folder's {option}, {path}, is gone. "
                f"Run `grader grade` with --{option} FILE, or with --forget {option}."
            )
    roster = read_roster(Path(state.roster), state.encoding) if state.roster else None
    return roster, read_policy(Path(state.policy)) if state.policy else None


class Marks:
    """Everyone's result before overrides and lateness, to be found by any of their ids."""

    def __init__(self, store: Store) -> None:
        self.store, self.state = store, store.state
        roster, self.policy = read_rules(self.state)
        self.attention = [item for items in self.state.attention.values() for item in items]
        people = {person.student: person for person in roster.people} if roster else {}
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        for entry in store.entries().values():
            person = roster.find(entry.student, entry.name, entry.origin) if roster else None
            if person is None:
                person = people.setdefault(entry.student, Person(entry.student, entry.name))
                if roster:
                    cause = f"{entry.origin} {roster.why_unmatched(entry.student, entry.name)}"
                    self.attention.append(Attention(entry.student, cause))
            self.entries[person.student].append(entry)
        self.results = {student: self._result(people[student]) for student in sorted(people)}
        self._aliases: dict[str, list[Result]] = defaultdict(list)
        for result in self.results.values():
            for alias in result.aliases:
                self._aliases[alias].append(result)

    def find(self, student: str) -> Result | None:
        found = self._aliases.get(student, [])
        return self.results.get(student) or (found[0] if len(found) == 1 else None)

    def _result(self, person: Person) -> Result:
        entries = self.entries[person.student]
        result = Result(person.student, "no submission", None, self.state.max_score, {})
        if len(entries) > 1:
            hold(result, f"Several submissions match: {', '.join(e.origin for e in entries)}.")
        elif entries:
            (entry,) = entries
            if stored := self.store.result(entry.digest):
                result = stored
            else:
                hold(result, entry.problem or "This submission has not been graded yet.")
            result.origin, result.digest = entry.origin, entry.digest
            result.submitted = entry.submitted and in_utc(entry.submitted, self.policy)
        if entries and result.digest is None:
            # With no files to go by, an override still has to notice that something else came.
            seen = repr([(entry.origin, entry.digest, entry.problem) for entry in entries])
            result.digest = hashlib.sha256(seen.encode()).hexdigest()
        result.student = person.student
        result.name = person.name or next((entry.name for entry in entries), None)
        ids = dict.fromkeys([*(entry.student for entry in entries), *person.aliases])
        result.aliases = [each for each in ids if each != person.student]
        return result

    def settle(self, decisions: list[Decision]) -> Results:
        """Apply overrides and the policy, once."""
        state, policy = self.state, self.policy
        decided: dict[str, list[Decision]] = defaultdict(list)
        owners = self._owners((each.student for each in decisions), "an override")
        for decision in decisions:
            decided[owners.get(decision.student, "")].append(decision)
        if policy:
            for times, what in ((policy.extensions, "an extension"), (policy.submitted, "a time")):
                owners = self._owners(times, what)
                times |= {owners[student]: times[student] for student in owners}
        for student, result in self.results.items():
            final = self._override(result, decided[student])
            if policy and result.score is not None and not final:
                self._penalise(result, policy)
            if result.status == "needs attention":
                self.attention.append(Attention(student, result.problem or ""))
        current = self.store.current()
        everyone = list(self.results.values())
        if old := [r.student for r in everyone if r.functions and r.digest not in current]:
            cause = "Graded with earlier checks. Run `grader grade` without --student."
            self.attention += [Attention(student, cause) for student in old]
        return Results(
            FORMAT,
            state.assignment,
            state.title,
            state.seed,
            state.confined,
            state.checks,
            everyone,
            self.attention,
        )

    def _owners(self, ids: Iterable[str], what: str) -> dict[str, str]:
        owners = {}
        for student in ids:
            if result := self.find(student):
                owners[student] = result.student
            else:
                cause = f"There is {what} for this id, but no one student has it."
                self.attention.append(Attention(student, cause))
        return owners

    def _override(self, result: Result, decisions: list[Decision]) -> bool:
        """Returns whether the whole score was set, which is then final."""
        for decision in decisions:
            if objection := overrides.objection(decision, result):
                hold(result, f"{result.problem or ''} {objection}".strip())
            else:
                overrides.apply(decision, result)
        for override in result.overrides:
            if override.function is None:
                result.score, result.problem = override.score, None
                if result.status == "needs attention":
                    result.status = "graded"
                return True
        if result.overrides and result.score is not None:
            result.score = round(sum(each.score for each in result.functions.values()), 6)
        return False

    def _penalise(self, result: Result, policy: Policy) -> None:
        assert result.score is not None
        late = self.entries[result.student][0].late
        if time := policy.submitted.get(result.student, result.submitted):
            result.submitted = in_utc(time, policy)
            days = policy.days_late(time, policy.extensions.get(result.student, policy.deadline))
            result.days_late = float(days)
            result.penalty = policy.penalty(days, result.score, result.max_score)
            result.score = round(result.score - result.penalty, 6)
        elif late:
            hold(
                result, "Canvas marks it late, with no time. Give one in the policy's [submitted]."
            )
        elif late is None and not policy.undated_on_time:
            hold(
                result,
                "The download does not say when it came. "
                "Give a time in the policy's [submitted], or set undated_on_time = true.",
            )


def hold(result: Result, problem: str) -> None:
    result.status, result.score, result.problem = "needs attention", None, problem
