"""Finding staff code in files meant for students. Only the sequence of its words is compared."""

import ast
import contextlib
import html
import io
import re
import zipfile
from collections.abc import Iterator

from grader.authoring import variants
from grader.core.course import Course
from grader.core.errors import UserError
from grader.release.files import Files

# The fewest words that count: of a whole body, a part of a solution, a part of other staff code.
SHORTEST, PART, LONG_PART = 5, 10, 24
SCAFFOLD = "src/grader/authoring/scaffold/"


def refuse_leaks(files: Files, course: Course) -> None:
    by_start: dict[tuple[str, ...], list[tuple[tuple[str, ...], str]]] = {}
    for origin, code, length in _secrets(course):
        for first in range(max(len(words := _words(code)) - length, 0) + 1):
            passage = words[first : first + length]
            by_start.setdefault(passage[:SHORTEST], []).append((passage, origin))
    for name in (name for name in files if not name.startswith(SCAFFOLD)):
        for words in _readings(files[name]):
            for at in range(len(words) - SHORTEST + 1):
                for passage, origin in by_start.get(words[at : at + SHORTEST], ()):
                    # A short hidden check may be a public one, run on other cases.
                    is_idiom = name.endswith("/checks.py") and origin.endswith("hidden.py")
                    is_idiom &= passage[0] != "def" and len(passage) < LONG_PART
                    if words[at : at + len(passage)] == passage and not is_idiom:
                        place, quote = name.removeprefix("src/grader/"), " ".join(passage[:PART])
                        raise UserError(f"{place} holds code from {origin}, at the words: {quote}")


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\b[^\W\d]\w*", text))


def _readings(data: bytes) -> Iterator[tuple[str, ...]]:
    """With and without comments, through JSON's and HTML's escapes, and inside archives."""
    text = html.unescape(data.replace(b"\0", b"").decode(errors="replace"))
    unescaped = re.sub(r"\\(?:[rt]|u00\w\w)", " ", text).replace("\\n", "\n")
    yield from map(_words, {text, unescaped, re.sub(r"#.*", "", unescaped)})
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.namelist():
            yield from _readings(archive.read(member))


def _secrets(course: Course) -> Iterator[tuple[str, str, int]]:
    """Where from, the code, and how many words give it away. Unfinished assignments count too."""
    graded = {each.name: each.settings.functions for each in course.assignments()}
    for path in sorted(course.root.glob("solutions/*/**/*.py")):
        origin, text = str(path.relative_to(course.root)), path.read_text("utf-8", "replace")
        length = {"solution.py": PART, "cases.py": len(text)}.get(path.name, LONG_PART)
        try:
            functions = variants.definitions(text)
        except SyntaxError:
            functions = {}
            yield origin, text, len(text)
        for name, node in functions.items():
            # A solution's other functions are handed out in the starter.
            is_graded = name in graded.get(path.parent.name, [name])
            if is_graded or name.startswith("_") or path.name != "solution.py":
                yield origin, "def " + ast.unparse(node).partition("def ")[2], len(text)
                yield origin, variants.code_of(text, name) or "", length
    for each in course.assignments():
        origin = f"solutions/{each.name}/mistakes.toml"
        with contextlib.suppress(UserError, OSError, SyntaxError):
            text = each.private("mistakes.toml").read_text("utf-8")
            yield from ((origin, edit, PART) for edit in re.findall(r"(?m)^edit\b.*", text))
            yield origin, text, len(text)
            for mistake in variants.mistakes(each):
                yield origin, variants.code_of(mistake.text, mistake.function) or "", LONG_PART
