"""One run of `grader override`: record a TA's decision, or take it back, and rewrite the folder."""

from pathlib import Path

from grader.core.errors import UserError
from grader.staff.marks import Marks
from grader.staff.overrides import OVERRIDES, Decision, objection, overrides_json, read_overrides
from grader.staff.publish import Outcome, publish, write
from grader.staff.store import open_graded


def amend(
    folder: Path, student: str, function: str | None, score: float | None, comment: str = ""
) -> Outcome:
    """Set the score of one function or of the whole submission. No score removes the override."""
    with open_graded(folder) as store:
        marks = Marks(store)
        result = marks.find(student)
        decisions = read_overrides(folder / OVERRIDES)

        def replaced(old: Decision) -> bool:
            owner = marks.find(old.student) is result if result else old.student == student
            return owner and old.function == function

        kept = [each for each in decisions if not replaced(each)]
        if score is None and kept == decisions:
            raise UserError(f"{student} has no override of {function or 'the whole score'}.")
        if score is not None:
            if result is None:
                raise UserError(f"No one student in {folder} has the id {student}.")
            # The download's id still holds if the roster is corrected or forgotten.
            ids = [entry.student for entry in marks.entries[result.student]]
            own = ids[0] if len(ids) == 1 and marks.find(ids[0]) is result else result.student
            kept.append(Decision(own, score, comment, function, result.digest))
            if problem := objection(kept[-1], result):
                raise UserError(problem)
        write(folder / OVERRIDES, overrides_json(kept))
        return publish(store)
