"""The class list: who is enrolled, and which of them an id or a name in a download means."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.errors import UserError
from grader.intake.names import NUMBER, recognise
from grader.intake.tables import Row, Table, heading, read_table

# The first of these that a row fills in becomes the student's id, and the rest its aliases.
IDS = (
    *("student id", "学号", "student number", "student no", "学生学号", "学生编号", "學號"),
    *("SIS user id", "SIS id", "OrgDefinedId", "id number", "student", "username", "用户名"),
    *("SIS login id", "login id", "login", "NetID", "账号", "id", "user id", "Canvas user id"),
    *("email", "email address", "邮箱", "电子邮箱", "电子邮件", "电子邮件地址"),
)
# Moodle's worksheet has `Participant 12` here, and its download has the number.
PARTICIPANT = ("identifier", "标识符", "識別碼")
NAMES = ("name", "姓名", "full name", "student name", "学生姓名", "sortable name")
FIRST = ("first name", "given name", "名", "名字")
LAST = ("last name", "surname", "family name", "姓", "姓氏")
NOBODY = ("", "pointspossible", "total", "合计", "总计")
HEADINGS = (*IDS, *NAMES, *FIRST, *LAST)


@dataclass(frozen=True)
class Person:
    student: str
    name: str | None
    aliases: list[str] = field(default_factory=list)


class Roster:
    def __init__(self, people: list[Person]) -> None:
        self.people = people
        self._ids: dict[str, set[int]] = defaultdict(set)
        self._names: dict[str, set[int]] = defaultdict(set)
        for at, person in enumerate(people):
            for each in (person.student, *person.aliases):
                for key in _id_keys(each):
                    self._ids[key].add(at)
            for key in _name_keys(person.name or ""):
                self._names[key].add(at)

    def with_id(self, student: str) -> set[int]:
        """The places in `people` of those who have this id, in the strictest reading that fits."""
        return next(filter(None, map(self._ids.get, _id_keys(student))), set())

    def find(self, student: str, name: str | None, origin: str = "") -> Person | None:
        """The one person with this id, else with this name. None if two people could be meant."""
        by_id, by_name = self.with_id(student), self._with_name(name)
        found = by_id & by_name if by_id and by_name else by_id or by_name
        if len(found) != 1:
            return None
        person = self.people[min(found)]
        if by_id or not all(re.fullmatch(NUMBER, each) for each in (student, person.student)):
            return person
        # An LMS has ids of its own, but another student number may be a namesake's.
        label = recognise(origin)
        return person if label and label.system else None

    def why_unmatched(self, student: str, name: str | None) -> str:
        near = sorted(self.with_id(student) | self._with_name(name))[:5]
        whose = " or ".join(self.people[at].student for at in near)
        found = f"could be {whose} on the roster" if near else "matches nobody on the roster"
        return f"{found}. To say whose it is, put {student} on their row, in a column headed ID."

    def _with_name(self, name: str | None) -> set[int]:
        return self._names.get(_plain(name or ""), set())


def _id_keys(text: str) -> list[str]:
    """From the strictest reading to the loosest. The prefixes keep the readings apart."""
    folded = text.casefold()
    loose = folded.lstrip("0") if folded.isdecimal() else folded
    return [f"exact {text}", f"folded {folded}", f"loose {loose}"]


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _name_keys(name: str) -> set[str]:
    """As written, with `Last, First` turned round, and as Canvas's `lastfirst`."""
    last, comma, first = _plain(name).partition(", ")
    if not comma:
        first, _, last = last.rpartition(" ")
    return {_plain(name), f"{first} {last}".strip(), heading(last + first)} - {""}


def read_roster(path: Path, encoding: str | None = None) -> Roster:
    people: dict[str, tuple[Row, Person]] = {}
    for row, person in list_people(path, read_table(path, HEADINGS, encoding)):
        earlier, known = people.setdefault(person.student, (row, person))
        if known != person:
            raise UserError(
                f"{path}: lines {earlier.line} and {row.line} both have the id {person.student}."
            )
    if not people:
        raise UserError(f"{path} lists no students.")
    return Roster([person for _, person in people.values()])


def list_people(path: Path, table: Table) -> list[tuple[Row, Person]]:
    ids, names = table.columns(*IDS), table.columns(*NAMES)
    first, last, student = table.column(*FIRST), table.column(*LAST), table.column("student")
    # Under "Student", Canvas has names where other sheets have ids.
    spelled_out = any(re.search(r"[^!-~]", row.get(student)) for row in table.rows)
    if student is not None and spelled_out and not names and last is None:
        ids.remove(student)
        names = [student]
    people, participant = [], table.column(*PARTICIPANT)
    for row in table.rows:
        given, family = row.get(first), row.get(last)
        chinese = re.fullmatch(r"[\u3400-\u9fff]+", family + given)
        name = row.get(names[0]) if names else family + given if chinese else f"{given} {family}"
        own = [each for column in ids for each in _read_id(path, row, column)]
        if number := participant_id(row.get(participant)):
            own.append(number)
        main, *aliases = dict.fromkeys(own or [name.strip()])
        if heading(main) not in NOBODY:
            people.append((row, Person(main, name.strip() or None, aliases)))
    return people


def participant_id(cell: str) -> str | None:
    """The 12 of Moodle's `Participant 12`, in any language."""
    match = re.fullmatch(r"\D+(\d+)", cell)
    return match[1] if match else None


def _read_id(path: Path, row: Row, column: int) -> list[str]:
    """The id in a cell, less what a spreadsheet or Brightspace put around it."""
    cell = unicodedata.normalize("NFKC", row.get(column))
    if re.fullmatch(r"\d([.,]\d+)?[Ee]\+\d+", cell):
        raise UserError(
            f"{path}, line {row.line}: a spreadsheet has rounded an id to {cell}. "
            "Export the file again, and keep that column as text."
        )
    wrapped = re.fullmatch(r"""="(.*)"|['#](.*)|(\d+)\.0""", cell)
    cell = wrapped[wrapped.lastindex or 0] if wrapped else cell
    return [each for each in (cell.partition("@")[0], cell) if each]
