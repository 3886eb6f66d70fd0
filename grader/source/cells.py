"""From a file's bytes to cells of text. A script is one cell."""

import json
import re
import textwrap
from dataclasses import dataclass

import msgspec

from grader.core.errors import NotASubmission

MAX_CODE = 500_000
# Cells that define nothing in the kernel.
APART = re.compile(r"\s*%%(bash|sh|script|cmd|html|javascript|js|latex|markdown|R|timeit)\b")
# Jupyter removes these from a cell that starts with one.
PROMPT = re.compile(r"^(>>>|In \[\d+\]:|\.\.\.(?!:)| *\.{3,}:)( |$)", re.MULTILINE)


@dataclass(frozen=True)
class Cell:
    text: str
    number: int | None = None
    is_code: bool = True


class _StoredCell(msgspec.Struct):
    """Only what grading needs, so that lost metadata does no harm."""

    cell_type: str | None = "code"
    source: str | list[str] | None = None


class _Notebook(msgspec.Struct):
    cells: list[_StoredCell]


def read_cells(data: bytes) -> list[Cell]:
    if data.startswith(b"%PDF"):
        raise NotASubmission("It is a PDF, not a Python script or notebook.")
    if b"\0" in data:
        raise NotASubmission(
            "It is not a Python script or notebook: it is a binary file, or text saved as UTF-16."
        )
    text = data.decode("utf-8-sig", "surrogateescape")
    if not text.isascii():
        text = re.sub(r"([^\x00-\x7f]+)(\\?)", _spell_out_undecodable, text)
    if not text.strip():
        raise NotASubmission("The file is empty.")
    cells = _notebook_cells(text) if re.match(r"\s*\{", text) else [Cell(_unix_lines(text))]
    if sum(len(cell.text) + 1 for cell in cells if cell.is_code) > MAX_CODE:
        raise NotASubmission(f"It holds more than the limit of {MAX_CODE:,} characters of code.")
    return cells


def _spell_out_undecodable(run: re.Match[str]) -> str:
    """Bytes that are not UTF-8 become one valid name, so they do no harm anywhere in the code."""
    if not re.search("[\udc80-\udcff]", run[0]):
        return run[0]
    # In GBK, the second byte of a character may be that of a backslash.
    data = run[1].encode(errors="surrogateescape")
    return "_" + data.hex() + ("" if len(data) % 2 else run[2])


def _notebook_cells(text: str) -> list[Cell]:
    try:
        stored = msgspec.convert(json.loads(text), _Notebook).cells
    except (ValueError, RecursionError) as error:
        raise NotASubmission(f"It is not a readable notebook: {error}.") from None
    cells = []
    for number, cell in enumerate(stored, 1):
        source = "".join(cell.source or "").encode(errors="replace").decode()
        source = textwrap.dedent(_unix_lines(source))
        source = PROMPT.sub("", source) if PROMPT.match(source) else source
        is_text = cell.cell_type in ("markdown", "raw") or APART.match(source)
        cells.append(Cell(source, number, not is_text))
    return cells


def _unix_lines(text: str) -> str:
    return re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text
