"""Scores set by staff. They have a readable file of their own, which grading never writes."""

from pathlib import Path

import msgspec
from msgspec import Struct

from grader.core.errors import UserError
from grader.core.record import Override, Result
from grader.staff.store import refuse_newer

FORMAT = 1
OVERRIDES = "overrides.json"


class Decision(Struct, forbid_unknown_fields=True, omit_defaults=True):
    student: str
    score: float
    comment: str
    function: str | None = None
    # Of the submission that the decision was about.
    digest: str | None = None


class Versioned(Struct):
    format: int


class Decisions(Versioned, forbid_unknown_fields=True):
    overrides: list[Decision]


def read_overrides(path: Path) -> list[Decision]:
    if not path.exists():
        return []
    try:
        text = path.read_text("utf-8-sig")
        refuse_newer(path, msgspec.json.decode(text, type=Versioned).format, FORMAT)
        return msgspec.json.decode(text, type=Decisions).overrides
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"{path}: {error}") from None


def overrides_json(decisions: list[Decision]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(Decisions(FORMAT, decisions))) + b"\n"


def objection(decision: Decision, result: Result) -> str | None:
    """Why a decision does not fit a result."""
    name = decision.function
    if name is not None and name not in result.functions:
        graded = ", ".join(result.functions) or "none, so only the whole score can be set"
        return f"There is no function {name} to override. Graded functions: {graded}."
    most = result.max_score if name is None else result.functions[name].max_score
    if not 0 <= decision.score <= most:
        return f"An override of {decision.score:g} is not between 0 and {most:g}."
    return None


def apply(decision: Decision, result: Result) -> None:
    """Put a function's new score into the result. The caller works out the total."""
    if decision.function is not None:
        result.functions[decision.function].score = decision.score
    others = [each for each in result.overrides if each.function != decision.function]
    stale = decision.digest != result.digest
    own = Override(decision.score, decision.comment, decision.function, decision.digest, stale)
    result.overrides = [*others, own]
