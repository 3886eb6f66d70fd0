"""The notebooks that nbgrader's formgrader shows: the released one, with a student's work in it.

It is never the student's own file, so it opens whatever was handed in. Nothing is executed.
"""

import base64
import contextlib
import copy
import html
import json
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from grader.core.record import Listing, Result

QUESTION = "question"
MAX_CHARACTERS = 100_000
# What reading a notebook that a student saved may raise.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


def remarks(result: Result, function: str) -> list[str]:
    said = [result.problem]
    if own := result.functions.get(function):
        if own.diagnosis:
            said.append(own.diagnosis)
        elif own.status == "follows":
            said.append(f"It goes wrong only through {', '.join(own.follows)}.")
        elif own.status == "wrong":
            said += [f"Failed: {failure.sentence}" for failure in own.failures]
        elif own.status != "correct":
            said.append(f"{own.status.capitalize()}.")
    for override in result.overrides:
        if override.function in (None, function):
            subject = override.function or "the total"
            said.append(f"Staff set {subject} to {override.score:g}: {override.comment}")
    return [text for text in said if text]


def filled(template: Any, result: Result, listing: Listing, files: dict[str, bytes]) -> bytes:
    notebook = copy.deepcopy(template)
    given = {text_of(cell) for cell in template["cells"]}
    for cell in notebook["cells"]:
        if grade_id(cell) == QUESTION:
            answer = "\n\n".join(written(name, data, given) for name, data in files.items())
            cell["source"] = as_typed(answer.strip() or "No answer was found.")
        elif (function := result.functions.get(grade_id(cell))) and function.span:
            cell["source"] = "\n".join(listing.lines[function.span[0] - 1 : function.span[1]])
    return json.dumps(notebook, indent=1).encode()


def written(name: str, data: bytes, given: set[str], kind: str = "markdown") -> str:
    """The answer cell, else all the prose that the student added, else the file as it stands."""
    text = data.decode("utf-8-sig", "replace")
    with contextlib.suppress(*DAMAGE):
        cells = json.loads(text)["cells"]
        own = [cell for cell in cells if text_of(cell).strip() and text_of(cell) not in given]
        answers = [cell for cell in own if grade_id(cell) == QUESTION]
        prose = [cell for cell in own if (cell["cell_type"] == "code") == (kind == "code")]
        return "\n\n".join(map(text_of, answers or prose))
    return f"The whole of {name}:\n\n{text}"


def grade_id(cell: Any) -> Any:
    return marks(cell).get("grade_id")


def text_of(cell: Any) -> str:
    return "".join(cell["source"])


def as_typed(text: str) -> str:
    """The formgrader would run any script in Markdown."""
    escaped = html.escape(text[:MAX_CHARACTERS]).replace("\n", "&#10;").replace("\r", "")
    return f'<pre style="white-space: pre-wrap; word-break: normal">{escaped}</pre>'


def answers(
    template: Any, name: str, files: dict[str, bytes], graded: str | None
) -> dict[str, Any]:
    """The student's answer cells for an instructor's own notebook, by their ids.

    Where the ids were lost, all that the student wrote goes into each cell that is marked by hand.
    """
    paths = [graded] if graded else [path for path in files if PurePosixPath(path).stem == name]
    if not paths or paths[0] not in files:
        return {}
    data, wanted = (
        files[paths[0]],
        [cell for cell in template["cells"] if marks(cell).get("solution")],
    )
    found = {}
    with contextlib.suppress(*DAMAGE):
        for cell in json.loads(data.decode("utf-8-sig", "replace"))["cells"]:
            found[grade_id(cell)] = {"source": text_of(cell), "outputs": list(_outputs(cell))}
    given = {text_of(cell) for cell in template["cells"]}
    for cell in wanted:
        if grade_id(cell) not in found and marks(cell).get("grade"):
            found[grade_id(cell)] = {"source": written(paths[0], data, given, cell["cell_type"])}
    return {grade_id(cell): found[grade_id(cell)] for cell in wanted if grade_id(cell) in found}


def _outputs(cell: Any) -> Iterator[dict[str, Any]]:
    """The pictures and plain text that the student saved. HTML and scripts are left out."""
    with contextlib.suppress(*DAMAGE):
        for output in cell["outputs"][:20]:
            data = output.get("data", {})
            if "image/png" in data:
                picture = base64.b64encode(base64.b64decode("".join(data["image/png"]))).decode()
                yield {
                    "output_type": "display_data",
                    "metadata": {},
                    "data": {"image/png": picture},
                }
            elif text := "".join(output.get("text") or data.get("text/plain", "")):
                yield _printed(text)


def _printed(text: str) -> dict[str, Any]:
    return {"output_type": "stream", "name": "stdout", "text": text[:MAX_CHARACTERS]}


def with_answers(template: Any, own: dict[str, Any], result: Result | None) -> bytes:
    """With a `result`, each test cell has its remarks below it. Hidden tests are never shown."""
    notebook = copy.deepcopy(template)
    for cell in notebook["cells"]:
        if (label := grade_id(cell)) in own and cell["cell_type"] == "code":
            cell |= own[label]
        elif label in own:
            cell["source"] = as_typed(own[label]["source"])
        elif result and label in result.functions:
            failures = result.functions[label].failures
            said = [*remarks(result, label), *(failure.observed for failure in failures)]
            cell["outputs"] = [_printed("\n".join(said))] if said else []
    return json.dumps(notebook, indent=1).encode()


def unanswered(template: Any, own: dict[str, Any]) -> set[str]:
    """Cells to be marked by hand that are as they were released."""
    manual = (c for c in template["cells"] if marks(c).get("grade") and marks(c).get("solution"))
    return {grade_id(c) for c in manual if own.get(grade_id(c), {}).get("source") == text_of(c)}


def marks(cell: Any) -> Any:
    return cell.get("metadata", {}).get("nbgrader", {})
