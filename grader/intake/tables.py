"""A CSV file or an Excel workbook, as people save it, read as rows of text under a header."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.core.errors import UserError

HEADER_WITHIN = 50


@dataclass(frozen=True)
class Row:
    """`line` is where the row starts in the file, from 1. Cells have no space around them."""

    line: int
    cells: list[str]

    def get(self, column: int | None) -> str:
        """The cell's text, or "" for an absent column or a row that stops short of it."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    """`delimiter` is None for a workbook."""

    header: list[str]
    rows: list[Row]
    delimiter: str | None

    def columns(self, *names: str) -> list[int]:
        """The columns with these headings, in the order of `names`."""
        keys = [heading(cell) for cell in self.header]
        return [at for name in names for at, key in enumerate(keys) if key == heading(name)]

    def column(self, *names: str) -> int | None:
        return next(iter(self.columns(*names)), None)


def read_table(path: Path, headings: Collection[str], encoding: str | None = None) -> Table:
    """Read the table whose header has some of `headings`, or raise a UserError that says why not.

    Headings match whatever their case, spaces and punctuation. The header is the row with most of
    them (with none given, the first wide row), which also settles the delimiter or the worksheet.
    Rows above it, empty rows and repeats of it are left out. Every cell is text: a workbook's
    numbers read "7" or "7.5", and its dates "2025-03-01 23:59:00" (midnight for a bare date).
    """
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path} cannot be read in this format: save it as .xlsx or CSV.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        readings: list[tuple[str | None, list[Row]]] = [(None, rows) for rows in _sheets(path)]
    else:
        text = read_text(path, encoding).lstrip("\ufeff")
        readings = [(delimiter, _split(path, text, delimiter)) for delimiter in ",;\t|"]
    wanted = {heading(each) for each in headings}
    ranked = [
        (len(wanted & set(map(heading, row.cells))), min(sum(map(bool, row.cells)), 6), -at, -which)
        for which, (_, rows) in enumerate(readings)
        for at, row in enumerate(rows[:HEADER_WITHIN])
    ]
    known, width, at, which = max(ranked, default=(0, 0, 0, 0))
    if not width or (wanted and not known):
        such = f" with a heading such as: {', '.join(list(headings)[:8])}" if wanted else ""
        raise UserError(f"{path} has no header row{such}. If it has one, check --encoding.")
    delimiter, rows = readings[-which]
    if delimiter is None and len({rank[3] for rank in ranked if rank[0] == known}) > 1:
        raise UserError(f"{path} has such a table on several worksheets: put it all on one.")
    if delimiter:  # Only now, since quotes look misplaced under a wrong delimiter.
        _split(path, text, delimiter, strict=True)
    header, *body = rows[-at:]
    return Table(header.cells, [row for row in body if row.cells != header.cells], delimiter)


def heading(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, with its line ends and any UTF-8 byte order mark."""
    try:
        return path.read_bytes().decode(encoding or "utf-8")
    except (UnicodeError, LookupError):
        raise UserError(
            f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding "
            "(such as gbk, cp1252 or utf-16), or save it as CSV UTF-8."
        ) from None


def _split(path: Path, text: str, delimiter: str, strict: bool = False) -> list[Row]:
    file = io.StringIO(text, newline="")
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line}: a quote is misplaced or unclosed ({error})."
        ) from None
    return [row for row in rows if any(row.cells)]


def _sheets(path: Path) -> list[list[Row]]:
    import openpyxl

    data = io.BytesIO(path.read_bytes())
    try:
        with warnings.catch_warnings(action="ignore"):
            book: Any = openpyxl.load_workbook(data, read_only=True, data_only=True)
            sheets = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some exporters state a size of one cell.
                rows = (Row(n, list(map(_shown, cells))) for n, cells in enumerate(sheet.rows, 1))
                if sheet.sheet_state == "visible":
                    sheets.append([row for row in rows if any(row.cells)])
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise UserError(f"{path} is not a readable .xlsx workbook ({error}).") from None
    return sheets


def _shown(cell: Any) -> str:
    if type(cell.value) in (int, float) and cell.value % 1 == 0 and abs(cell.value) < 1e15:
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(cell.value)).zfill(len(padded[0]) if padded else 0)
    return "" if cell.value is None else str(cell.value).strip()
