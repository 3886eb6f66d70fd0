"""What staff can decide about a folder. Each function makes a decision, and `decide` applies it.

decide(folder, lambda marks: set_score(marks, "s001", 7.5), comment="Read on paper.")
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from grader.core.errors import UserError
from grader.staff import history
from grader.staff.form import find_form
from grader.staff.history import Accept, Assign, Choose, Decision, Extend, SetScore, SetTime, Undo
from grader.staff.marks import Marks
from grader.staff.owners import Student
from grader.staff.publish import Outcome, all_or_nothing, publish
from grader.staff.regrade import grade_new
from grader.staff.scoring import objection
from grader.staff.store import open_graded

Made = Decision | Sequence[Decision]


def decide(
    folder: Path, make: Callable[[Marks], Made], comment: str = "", who: str | None = None
) -> Outcome:
    """Add decisions to the history and update the folder, or on any failure change nothing."""
    with open_graded(folder) as store:
        find_form(store)
        before = Marks(store)
        marks = with_decision(before, make(before), comment, who)
        if may_need_grading(marks.decisions[len(before.decisions) :]):
            grade_new(store, marks)
        with all_or_nothing() as write, store.together():
            outcome = publish(store, marks, write, only_changed=True)
            write(store.folder / history.HISTORY, history.history_json(marks.decisions))
        return outcome


def update(folder: Path) -> None:
    """Grade what a saved decision has made count."""
    with open_graded(folder) as store:
        grade_new(store, Marks(store))


def with_decision(before: Marks, made: Made, comment: str, who: str | None) -> Marks:
    """The class as it would be. Several decisions get one number, and are undone together."""
    step = list(made) if isinstance(made, Sequence) else [made]
    last = sorted(before.events, key=lambda event: event.number)[-1:]
    for decision in step:
        history.signed(decision, last, who).comment = decision.comment or comment
    return Marks(before.store, [*before.decisions, *step], before.rules, before)


def may_need_grading(step: list[Decision]) -> bool:
    return any(isinstance(each, Assign | Choose | Undo) for each in step)


def students(marks: Marks, id: str, team: bool = False) -> list[Student]:
    """The student with this id, or all of a team that is named or, with `team`, is theirs."""
    student = marks.find(id)
    found = marks.team(student.team if student else id) if team or not student else []
    if not (found or student):
        raise UserError(f"No one student in {marks.store.folder} has the id {id}.")
    return found or [each for each in [student] if each]


def _about(marks: Marks, members: list[Student]) -> tuple[list[str], str | None, str | None]:
    result, _ = marks.result(members[0], set())
    return [each.id for each in members], result.attempt, result.digest


def set_score(
    marks: Marks,
    id: str,
    score: float | None,
    function: str | None = None,
    team: bool = False,
    code: bool = False,
) -> SetScore:
    """Of one function, of all the `code`, or of the whole submission. No score removes the override."""
    if score is None and not marks.find(id):
        named = [e for e in marks.decisions if isinstance(e, SetScore) and id in e.students]
        if named:  # Its student has left the roster.
            return SetScore([id], function=function)
    members = students(marks, id, team)
    written = marks.questions.points
    decision = SetScore(
        *_about(marks, members), score, function, bool(written and not (function or code))
    )
    if score is None and not any(function in marks.overrides(each) for each in members):
        raise UserError(f"{id} has no override of {function or 'the whole score'}.")
    for member in members if score is not None else ():
        if problem := objection(decision, marks.result(member, set())[0], written):
            raise UserError(problem)
    return decision


def choose(
    marks: Marks, id: str, attempt: str | None, file: str | None = None, team: bool = False
) -> Choose:
    """`attempt` is a number from `attempts`, an attempt's id, or its name in the download."""
    members = students(marks, id, team)
    student = marks.find(id) or members[0]
    found = [
        each
        for number, (key, each) in enumerate(student.attempts.items(), 1)
        if attempt in (str(number), key, each.origin)
        or (attempt is None and each is marks.counted(student))
    ]
    if len(found) != 1:
        raise UserError(f"Name one of the attempts that `grader attempts` lists for {id}.")
    if file is not None and file not in found[0].files:
        raise UserError(
            f"That attempt has no {file}, but: {', '.join(found[0].files) or 'no code'}."
        )
    members = [each for each in members if found[0].id in each.attempts]
    latest = list({each.id: None for member in members for each in member.latest})
    return Choose([each.id for each in members], found[0].id, found[0].digest, file, latest)


def set_time(marks: Marks, id: str, time: datetime) -> SetTime:
    """A time belongs to the attempt, so it holds for everyone whom that credits."""
    members = students(marks, id, team=True)
    attempt = marks.counted(marks.find(id) or members[0])
    if attempt is None:
        raise UserError(f"{id} has no one attempt to give a time for.")
    ids = [member.id for member in members if marks.counted(member) is attempt]
    return SetTime(ids, attempt.id, attempt.digest or attempt.id, time)


def extend(marks: Marks, id: str, deadline: datetime, team: bool = False) -> Extend:
    if marks.policy is None:
        raise UserError("This folder has no deadline to extend: grade it with --policy.")
    return Extend(*_about(marks, students(marks, id, team)), deadline)


def hand_ins(marks: Marks, entry: str) -> list[str]:
    """By a name in the download, an attempt's id, or the id of someone who is not on the roster."""
    known = marks.owners.hand_ins
    if found := [id for id in marks.owners.of if entry in (id, known[id].origin)]:
        # Two people may each have sent a `homework.py`. What is settled already is not meant.
        owners = {id: marks.owners.of[id] for id in found}
        unsettled = [
            id
            for id in found
            if id in marks.owners.strays or any(not each.is_listed for each in owners[id])
        ]
        found = unsettled or found
        people = {"+".join(s.id for s in owners[id]) for id in found if owners[id]}
        if len(people) > 1:
            listed = ", ".join(f"{id} ({owners[id][0].id})" for id in found if owners[id])
            raise UserError(f"Several hand-ins are named {entry}. Name one of these: {listed}.")
        return found
    student = marks.students.get(entry)
    if student is None or student.is_listed:
        raise UserError(f"{entry} is neither a name in the download nor an unmatched submission.")
    return list(student.attempts)


def assign(marks: Marks, entry: str, ids: list[str]) -> Assign:
    """Say whose a hand-in is. Several students become a team."""
    owners = []
    for id in ids:
        is_new = not (marks.roster or marks.find(id) or marks.team(id))
        owners += [id] if is_new else [each.id for each in students(marks, id)]
    return _reassign(marks, entry, owners)


def _reassign(marks: Marks, entry: str, owners: list[str]) -> Assign:
    """Where `entry` is one unmatched author among several, the others keep the work."""
    ids = hand_ins(marks, entry)
    authors = [each.id for id in ids for each in marks.owners.of.get(id, [])]
    others = [each for each in authors if each != entry] if entry in authors else []
    return Assign(ids, list(dict.fromkeys(others + owners)))


def dismiss(marks: Marks, entry: str) -> Assign | Accept:
    """Let a doubtful score stand, or leave out a file that is no student's work."""
    student = marks.find(entry)
    if student is not None:
        result, doubt = marks.result(student, marks.store.current())
        if doubt and doubt.kind == "old mark":
            raise UserError(f"{entry} has an answer that has to be marked again.")
        if doubt and result.score is not None:
            return Accept(*_about(marks, [student]), [doubt.kind or "", *doubt.also])
        if student.is_listed or not doubt:
            why = "has no score, so that has to be settled" if doubt else "needs no attention"
            raise UserError(f"{entry} {why}. To leave out one of their files, name the file.")
    return _reassign(marks, student.id if student else entry, [])


def undo(marks: Marks, number: int | None = None) -> Undo:
    """Take back a decision or a download. By default, the last one that is in force."""
    standing = [each.number for each in history.in_force(marks.events)]
    undos = [each.number for each in marks.events if isinstance(each, Undo)]
    if not standing and number is None:
        raise UserError("There is nothing to undo.")
    if number is not None and number not in standing + undos:
        raise UserError(f"Nothing numbered {number} is in force. See `grader history`.")
    return Undo(standing[-1] if number is None else number)
