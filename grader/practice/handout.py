"""An assignment's handout in the student's language: as a page, and in sections for a notebook."""

import base64
import mimetypes
from dataclasses import dataclass
from pathlib import Path

from markdown_it.token import Token

from grader.core.course import Assignment
from grader.core.language import speaking, spoken, tr
from grader.output.markdown import PARSER, markdown
from grader.output.pages import render


@dataclass(frozen=True)
class Section:
    """Markdown, with a `data:` address for each picture in it, by the name that the text uses."""

    text: str
    pictures: dict[str, str]


def find(assignment: Assignment) -> Path | None:
    paths = (assignment.public / name for name in (f"handout.{spoken()}.md", "handout.md"))
    return next(filter(Path.exists, paths), None)


def page(assignment: Assignment, path: Path) -> str:
    """It needs no network and no other file."""
    text = path.read_text("utf-8-sig")
    body = markdown(text, _pictures(PARSER.parse(text), path.parent))
    language = Path(path.stem).suffix[1:] or "en"
    with speaking(language, assignment):
        title = tr(assignment.settings.title)
    return render("handout.html", title=title, lang=language, body=body)


def sections(path: Path, questions: list[str]) -> list[Section]:
    """Split at second-level headings, and without what a notebook has cells for.

    That is each block of `grader` commands, and each quotation of a question with its lead-in.
    """
    text, asked = path.read_text("utf-8-sig"), set(map(_bare, questions))
    lines, starts, previous = text.split("\n"), {0}, 0
    for token in PARSER.parse(text):
        if token.level or not token.map:
            continue
        first, end = token.map
        is_question = token.tag == "blockquote" and _bare("".join(lines[first:end])) in asked
        if is_question and "".join(lines[previous:first]).rstrip().endswith((":", "：")):
            first = previous
        if is_question or (token.type == "fence" and _is_commands(token.content)):
            lines[first:end] = [""] * (end - first)
        if token.tag == "h2":
            starts.add(first)
        previous = token.map[0] if token.tag == "p" else end
    bounds = [*sorted(starts), len(lines)]
    texts = ("\n".join(lines[first:end]).strip() for first, end in zip(bounds, bounds[1:]))
    return [Section(each, _pictures(PARSER.parse(each), path.parent)) for each in texts if each]


def _bare(text: str) -> str:
    return "".join(text.replace(">", "").split())


def _is_commands(code: str) -> bool:
    return all(line.startswith("grader ") for line in code.splitlines())


def _pictures(tokens: list[Token], folder: Path) -> dict[str, str]:
    """Only those in the assignment's public folder."""
    found = {}
    for image in (each for token in tokens for each in token.children or () if each.tag == "img"):
        name = PARSER.normalizeLinkText(str(image.attrs["src"]))
        path, kind = (folder / name).resolve(), mimetypes.guess_type(name)[0] or ""
        if kind.startswith("image/") and path.is_relative_to(folder.resolve()) and path.is_file():
            found[name] = f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return found
