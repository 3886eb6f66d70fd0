"""Grades as spreadsheets that we write whole: our own table, and Brightspace's import file."""

import csv
import io
import re
from collections.abc import Iterable

from grader.core.record import Result, Results
from grader.intake.roster import Person
from grader.output.text import printable

Cell = str | float | None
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


def workbook(rows: Iterable[list[Cell]]) -> bytes:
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

    for row in rows:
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
        notes += [f"Team: {each.team}."] if each.team else []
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
        if result.score is None:
            warnings.append(no_score(result))
        elif id is None:
            warnings.append(f"{who(result)} has no {title}: it is on no row of a --roster.")
        else:
            rows.append([id, result.score, "#"])
    return csv_text(rows).encode(), warnings


def who(person: Result | Person) -> str:
    return f"{person.student} ({person.name})" if person.name else person.student


def no_score(result: Result) -> str:
    return f"{who(result)} has no score: {(result.problem or result.status).rstrip('.')}."
