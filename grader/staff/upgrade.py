"""Reading a store of format 1, which kept each student's latest attempt only."""

import sqlite3
from datetime import datetime

from msgspec import Struct
from msgspec.json import decode

from grader.core.record import Attention
from grader.intake.download import HandIn
from grader.intake.names import Claim, Label, lms_label, typed_claim


class Entry(Struct):
    student: str
    origin: str
    name: str | None = None
    submitted: datetime | None = None
    late: bool | None = None
    digest: str | None = None
    problem: str | None = None


class State(Struct):
    # By download: entries that belong to no student, and warnings about some that do.
    attention: dict[str, list[Attention]] = {}


def format_1_hand_ins(db: sqlite3.Connection) -> list[HandIn]:
    found = {}
    for (data,) in db.execute("SELECT entry FROM entries ORDER BY student"):
        old = decode(data, type=Entry)
        label = lms_label(old.origin) or Label(typed_claim(old.student))
        claim = label.claim
        if claim.student != old.student or (claim.kind == "text" and old.name):
            claim = Claim(old.student, "own", old.name)
        found[old.student] = HandIn(
            old.origin, [claim], label.system, old.submitted, old.late, label.upload
        )
        found[old.student].digest, found[old.student].problem = old.digest, old.problem
    strays = []
    for (data,) in db.execute("SELECT state FROM state"):
        for item in (each for some in decode(data, type=State).attention.values() for each in some):
            if item.entry in found:
                found[item.entry].warning = item.cause
            else:
                strays.append(HandIn(item.entry, [], rank=0, stray=item.cause))
    return [*found.values(), *strays]
