"""Grades as spreadsheets that we write whole: our own table, and Brightspace's import file."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from string import ascii_uppercase

from grader.core.record import Result, Results, Written
from grader.intake.roster import Person
from grader.output.text import printable

Cell = str | float | None
WRAPPED = 40
FIRST_COLUMNS = ("student", "name", "status", "score", "max_score")
# The kinds of id that Brightspace can import by, the surest first, and their heading there.
BRIGHTSPACE_IDS = {
    "org": "OrgDefinedId",
    "number": "OrgDefinedId",
    "username": "Username",
    "unknown": "OrgDefinedId",
    "email": "Username",
}
# Where a spreadsheet would start a formula. In much of Europe, Excel splits cells at ";".
FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@])")


def grades_csv(results: Results) -> bytes:
    """Ids are written as they are, so Excel shows `007` as 7: `grades_xlsx` is the file for it."""
    return csv_text(_grades(results)).encode("utf-8-sig")


def grades_xlsx(results: Results) -> bytes:
    return workbook(_grades(results))


def workbook(
    rows: Iterable[list[Cell]], title: str = "grades", widths: Sequence[int] = (20, 20, 20)
) -> bytes:
    """`widths` are those of the first columns. A wide one wraps its text."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2"
    for letter, width in zip(ascii_uppercase, widths):
        sheet.column_dimensions[letter].width = width

    def text(value: str, column: int) -> object:
        cell = WriteOnlyCell(sheet, printable(value))
        cell.data_type = "s"
        if column < len(widths) and widths[column] >= WRAPPED:
            cell.alignment = Alignment(wrap_text=True, vertical="top")
        else:
            cell.number_format = "@"
        return cell

    for row in rows:
        sheet.append([text(v, at) if isinstance(v, str) else v for at, v in enumerate(row)])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _grades(results: Results) -> list[list[Cell]]:
    graded = (name for result in results.submissions for name in result.functions)
    functions = list(dict.fromkeys([*(check.function for check in results.checks), *graded]))
    rows: list[list[Cell]] = [[*FIRST_COLUMNS, *functions, "days_late", "penalty", "note"]]
    questions = list(dict.fromkeys(id for result in results.submissions for id in result.written))
    if has_total := any(result.total for result in results.submissions):
        rows[0] += [*(f"written: {id}" for id in questions), "total", "max_total"]
    for each in results.submissions:
        scores = [each.functions[f].score if f in each.functions else None for f in functions]
        notes = [each.problem] if each.problem else []
        notes += [f"Team: {each.team}."] if each.team else []
        for override in each.overrides:
            stale = " (the submission has changed since)" if override.stale else ""
            notes.append(f"Override{stale}: {override.comment}")
        notes += [f"{c.function}: {c.comment}" for c in each.credits if c.comment]
        notes += [f"{id}: {text}" for id, own in each.written.items() if (text := said(own))]
        if results.seed is None and each.status == "graded":
            notes.append("Public checks only.")
        rows.append(
            [each.student, each.name, each.status, each.score, each.max_score, *scores]
            + [each.days_late, each.penalty, " ".join(notes) or None]
        )
        if has_total:
            rows[-1] += [each.written[id].score if each.written else None for id in questions]
            rows[-1] += [each.final.score, each.final.max_score]
    return rows


def said(written: Written) -> str:
    """A mark's items and comment."""
    items = [f"{item.text} ({item.points:+g})." for item in written.items]
    return " ".join(filter(None, [*items, written.comment]))


def csv_text(rows: Iterable[list[Cell]]) -> str:
    def written(cell: Cell) -> str:
        if isinstance(cell, str):
            return FORMULA.sub(r"\1'", printable(cell))
        return "" if cell is None else f"{round(cell, 4):.10g}"

    csv.writer(file := io.StringIO()).writerows(map(written, row) for row in rows)
    return file.getvalue()


def brightspace(results: Results, column: str | None = None) -> tuple[bytes, list[str]]:
    """Brightspace's import file, with scores as they are, and who is not in it."""
    item = (column or results.title).removesuffix(" Points Grade")
    listed = {kind for result in results.submissions for kind in result.ids}
    kind = next((each for each in BRIGHTSPACE_IDS if each in listed), None)
    title = BRIGHTSPACE_IDS[kind or "org"]
    rows: list[list[Cell]] = [[title, f"{item} Points Grade", "End-of-Line Indicator"]]
    warnings = []
    for result in results.submissions:
        # With no roster, files may be named by the id. An LMS's own number is never one.
        id = result.ids.get(kind) if kind else None if result.ids else result.student
        if result.final.score is None:
            warnings.append(no_score(result))
        elif id is None:
            warnings.append(f"{who(result)} has no {title}: it is on no row of a --roster.")
        else:
            rows.append([id, result.final.score, "#"])
    return csv_text(rows).encode(), warnings


def who(person: Result | Person) -> str:
    return f"{person.student} ({person.name})" if person.name else person.student


def no_score(result: Result) -> str:
    if result.score is not None:
        return f"{who(result)} has no total: a written answer is unmarked."
    return f"{who(result)} has no score: {(result.problem or result.status).rstrip('.')}."
