"""Grades as spreadsheets: our own table, and the files that an LMS imports."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from grader.core.errors import UserError
from grader.core.record import Result, Results
from grader.intake.names import recognise
from grader.intake.roster import Person, Roster, list_people, participant_id
from grader.intake.tables import Row, Table, heading, read_table, read_text
from grader.output.text import printable

Cell = str | float | None
FIRST_COLUMNS = ("student", "name", "status", "score", "max_score")
# Where a spreadsheet would start a formula. In much of Europe, Excel splits cells at ";".
FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@])")


def grades_csv(results: Results) -> bytes:
    """Ids are written as they are, so Excel shows `007` as 7: `grades_xlsx` is the file for it."""
    return _csv(_grades(results)).encode("utf-8-sig")


def grades_xlsx(results: Results) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("grades")
    sheet.freeze_panes = "B2"
    for letter in "ABC":
        sheet.column_dimensions[letter].width = 20

    def text(value: str) -> object:
        cell = WriteOnlyCell(sheet, printable(value))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in _grades(results):
        sheet.append([text(value) if isinstance(value, str) else value for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _grades(results: Results) -> list[list[Cell]]:
    graded = (name for result in results.submissions for name in result.functions)
    functions = list(dict.fromkeys([*(check.function for check in results.checks), *graded]))
    rows: list[list[Cell]] = [[*FIRST_COLUMNS, *functions, "days_late", "penalty", "note"]]
    for each in results.submissions:
        scores = [each.functions[f].score if f in each.functions else None for f in functions]
        notes = [each.problem] if each.problem else []
        for override in each.overrides:
            stale = " (the submission has changed since)" if override.stale else ""
            notes.append(f"Override{stale}: {override.comment}")
        if results.seed is None and each.status == "graded":
            notes.append("Public checks only.")
        rows.append(
            [each.student, each.name, each.status, each.score, each.max_score, *scores]
            + [each.days_late, each.penalty, " ".join(notes) or None]
        )
    return rows


def _csv(rows: Iterable[list[Cell]]) -> str:
    def written(cell: Cell) -> str:
        if isinstance(cell, str):
            return FORMULA.sub(r"\1'", printable(cell))
        return "" if cell is None else f"{round(cell, 4):.10g}"

    csv.writer(file := io.StringIO()).writerows(map(written, row) for row in rows)
    return file.getvalue()


def brightspace(results: Results, column: str | None = None) -> tuple[bytes, list[str]]:
    """Brightspace's import file, with scores as they are, and who is not in it."""
    item = (column or results.title).removesuffix(" Points Grade")
    rows: list[list[Cell]] = [["OrgDefinedId", f"{item} Points Grade", "End-of-Line Indicator"]]
    warnings = []
    for result in results.submissions:
        if result.score is None:
            warnings.append(_no_score(result))
        elif result.student == _lms_id(result, "Brightspace", "Canvas", "Moodle"):
            warnings.append(f"{_who(result)} has no OrgDefinedId: it is on no row of a --roster.")
        else:
            rows.append([result.student, result.score, "#"])
    return _csv(rows).encode(), warnings


def canvas(
    results: Results, template: Path, column: str | None = None, encoding: str | None = None
) -> tuple[bytes, list[str]]:
    """The teacher's gradebook export with one column filled in, and who got no grade in it."""
    table = read_table(template, ("Student", "ID", "SIS User ID", "SIS Login ID"), encoding)
    named = {
        at: {heading(title), heading(match[1]), match[2]}
        for at, title in enumerate(table.header)
        if (match := re.fullmatch(r"(.*)[(（](\d+)[)）]", title, re.S))
    }
    key = table.column("ID")
    if key is None or not named:
        raise UserError(f"{template} is no Canvas gradebook: it needs ID and `Title (id)` columns.")
    wanted = {
        heading(each) for each in ([column] if column else [results.title, results.assignment])
    }
    ids = {row.line: row.get(key).removesuffix(".0") for row in table.rows}
    ids = {line: each for line, each in ids.items() if each.isdecimal()}
    chosen = [at for at in named if named[at] & wanted]
    # A column of another title that holds grades is likely another assignment's.
    graded = any(_amount(row.get(at)) for at in named for row in table.rows if row.line in ids)
    if not (chosen or column or graded):
        chosen = list(named)
    if len(chosen) != 1:
        titles = "; ".join(table.header[at] for at in named)
        raise UserError(
            f"No one column of {template} is titled {column or results.title!r}. "
            f"Give --column a whole title or the number after it: {titles}."
        )
    # "Points Possible" is the row with a number among those above the first student.
    above = takewhile(lambda row: row.line not in ids, table.rows)
    points = next((row for row in above if _amount(row.get(chosen[0]))), None)
    if points is None:
        raise UserError(f"{template} has no Points Possible for {table.header[chosen[0]]}.")
    places, warnings = _place(results, template, table, ids, "Canvas")
    for row, result in places:
        if row.get(chosen[0]).upper() == "EX":
            warnings.append(f"{_who(result)} is excused in the sheet, and stays so.")
    places = [(row, result) for row, result in places if row.get(chosen[0]).upper() != "EX"]
    return _fill(template, encoding, table, chosen[0], points.get(chosen[0]), places), warnings


def moodle(
    results: Results, template: Path, encoding: str | None = None
) -> tuple[bytes, list[str]]:
    """The teacher's grading worksheet with the grades filled in, and who got no grade in it.

    Headings follow the teacher's language, so columns are known by their place: the identifier
    comes first, and the grade just before the maximum, which is one number all the way down.
    """
    table = read_table(template, (), encoding)
    key = table.column("Identifier") or next(at for at, cell in enumerate(table.header) if cell)
    ids = {row.line: number for row in table.rows if (number := participant_id(row.get(key)))}
    rows = [row for row in table.rows if row.line in ids]
    maxima = [
        at
        for at in table.columns("Maximum Grade") or range(key + 3, len(table.header))
        if len(amounts := {_amount(row.get(at)) for row in rows}) == 1 and all(amounts)
    ]
    if not maxima:
        raise UserError(
            f"{template} is no Moodle grading worksheet with points: it needs an identifier such "
            "as `Participant 12` and the same maximum grade on each row."
        )
    grade = table.column("Grade") or maxima[-1] - 1
    places, warnings = _place(results, template, table, ids, "Moodle")
    return _fill(template, encoding, table, grade, rows[0].get(maxima[-1]), places), warnings


def _place(
    results: Results, template: Path, table: Table, ids: dict[int, str], system: str
) -> tuple[list[tuple[Row, Result]], list[str]]:
    """Pair scores with rows by id, never by name. `ids` has the LMS's own id for each line."""
    rows = {row.line: row for row in table.rows if row.line in ids}
    people = {row.line: person for row, person in list_people(template, table)}
    own: dict[str, set[int]] = defaultdict(set)
    for line in rows:
        own[ids[line]].add(line)
    listed = [line for line in rows if line in people]
    roster = Roster([people[line] for line in listed])
    claims: dict[int, list[Result]] = {line: [] for line in rows}
    warnings = []
    for result in results.submissions:
        if known := _lms_id(result, system):
            lines = own[known]
        else:
            known_as = (result.student, *result.aliases)
            lines = {listed[at] for each in known_as for at in roster.with_id(each)}
            lines.update(*(own[each] for each in known_as))
        if len(lines) == 1:
            claims[min(lines)].append(result)
        elif result.score is None:
            warnings.append(_no_score(result))
        else:
            warnings.append(f"{_who(result)} does not match exactly one row of the sheet.")
    places = []
    for line, claimants in claims.items():
        scored = [result for result in claimants if result.score is not None]
        # Someone who is absent under the roster's id may have a score under the download's.
        unscored = [each for each in claimants if each.score is None]
        warnings += [_no_score(r) for r in unscored if not scored or r.status != "no submission"]
        if len(scored) == 1:
            places.append((rows[line], scored[0]))
        elif scored:
            warnings.append(f"{' and '.join(map(_who, scored))} all match line {line}: left as is.")
        elif not claimants:
            name = people[line].name if line in people else rows[line].get(1)
            warnings.append(f"{_who(Person(ids[line], name))}, on line {line}, has no result.")
    return places, warnings


def _fill(
    template: Path,
    encoding: str | None,
    table: Table,
    column: int,
    maximum: str,
    places: list[tuple[Row, Result]],
) -> bytes:
    """Splice scaled scores into the text, since a CSV writer would requote the other cells."""
    if table.delimiter is None:
        raise UserError(f"{template} is a workbook: give the CSV file that the LMS exported.")
    text = read_text(template, encoding)
    starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text))]
    mark = re.escape(table.delimiter)
    cell = rf'(?>(?: *"(?:[^"]|"")*+")?[^{mark}\r\n]*)'
    target = re.compile(rf"(?:{cell}{mark}){{0,{column}}}({cell})")
    pieces, done = [], 0
    for row, result in places:
        assert result.score is not None
        score = f"{result.score / result.max_score * _amount(maximum):.2f}"
        score = score.replace(".", ",") if re.search(r",\d\d?$", maximum) else score
        match = target.match(text, starts[row.line - 1])
        assert match is not None
        if match[1].startswith('"') or table.delimiter in score:
            score = f'"{score}"'
        missing = max(0, column + 1 - len(row.cells))
        start = match.end() if missing else match.start(1)
        pieces += [text[done:start], table.delimiter * missing, score]
        done = match.end()
    return "".join([*pieces, text[done:]]).encode(encoding or "utf-8")


def _amount(text: str) -> float:
    """Points with up to two decimals after either mark, as in `1,000.00` or `12,5`. Else zero."""
    match = re.fullmatch(r"(\d+|[1-9]\d?\d?(?:[.,\s]\d{3})+(?=[.,]))(?:[.,](\d\d?))?", text)
    return float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0")) if match else 0.0


def _lms_id(result: Result, *systems: str) -> str | None:
    label = recognise(result.origin or "")
    return label.student if label and label.system in systems else None


def _who(person: Result | Person) -> str:
    return f"{person.student} ({person.name})" if person.name else person.student


def _no_score(result: Result) -> str:
    return f"{_who(result)} has no score: {(result.problem or result.status).rstrip('.')}."
