"""The zip of feedback pages that goes back to students."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from grader.core.record import Result, Results
from grader.intake.names import recognise


def feedback_zip(results: Results, pages: Mapping[str, Path]) -> bytes:
    """Each student's own page and nothing else, named so that Moodle can hand them out."""
    taken = set()
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for result in results.submissions:
            if result.student in pages:
                stem = _stem(result)
                while stem.casefold() in taken:
                    stem += "_"
                taken.add(stem.casefold())
                archive.writestr(f"{stem}.html", pages[result.student].read_bytes())
    return file.getvalue()


def _stem(result: Result) -> str:
    origin = result.origin or ""
    label = recognise(origin)
    if label is None or label.system != "Moodle":
        return _safe(result.student)
    if label.file:
        return _safe(origin.removesuffix(label.file)) + "feedback"
    return f"{_safe(origin)}/feedback"


def _safe(name: str) -> str:
    return re.sub(r'^\.|[\x00-\x1f\ud800-\udfff/\\:*?"<>|]', "_", name)
