"""Bring the gettext catalogues up to date: `python -m grader.authoring.catalogues [COURSE]`.

The engine marks its text with `msg` and `tr`. An assignment's sentences are found where they
stand: in checks, cases' docstrings, hints and `assignment.toml`. This needs Babel.
"""

import ast
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from grader.core.course import ENGINE, Course
from grader.core.language import LANGUAGES

KEYWORDS = {"msg": None, "tr": None}
# The keys of TOML files whose values students read.
PROSE_KEYS = {"title", "question", "text", "hint"}
WORDS = re.compile(r"(^|\s)[A-Za-z]{2,}[,:]?\s|\s[A-Za-z]{2,}\b")


def messages(course: Course) -> dict[Path, list[str]]:
    """The ids that belong in each folder's catalogue. What only staff may see stays with them."""
    found: dict[Path, Iterable[str]] = {}
    for each in course.assignments():
        shared = each.public.parent
        found[shared] = _of_checks(shared.glob("_*.py"))
        checks = {*each.public.glob("*.py")} - {each.public / "starter.py"}
        experiment = checks & {each.public / "experiment.py"}
        found[each.public] = [
            *_of_toml(each.public / "assignment.toml"),
            *_of_checks(checks - experiment),
            *_marked(experiment),
        ]
        if each.staff:
            kinds = _docstrings(each.staff.glob("cases.py"), "cases")
            public = [" ".join(text.split()).rstrip(".") for text in kinds]
            public += _of_toml(each.staff / "mistakes.toml")
            found[each.public] = [*found[each.public], *public]
            found[each.staff] = _of_checks(each.staff.glob("hidden.py"))
    if course.root == ENGINE.parent:
        commands = [ENGINE / "cli" / name for name in ("student.py", "options.py", "language.py")]
        found[ENGINE / "locale"] = [
            *_marked(ENGINE.rglob("*.py")),
            *_marked(ENGINE.glob("output/templates/*.html")),
            *_docstrings(commands, "command"),
            *_help(commands),
        ]
    return {folder: list(dict.fromkeys(ids)) for folder, ids in found.items()}


def update(path: Path, ids: list[str]) -> int:
    """Returns how many are left to translate. One whose English changed a little is fuzzy."""
    template, catalogue = Catalog(), Catalog(path.stem, header_comment="", fuzzy=False)
    for each in ids:
        template.add(each)
    if path.exists():
        with path.open("rb") as file:
            catalogue = read_po(file)
    catalogue.update(template, update_creation_date=False)
    for entry in catalogue:
        # Babel takes "95% rule" for a printf field, and would then refuse its translation.
        entry.flags &= {"fuzzy"}
    with path.open("wb") as file:
        file.write(b'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n')
        write_po(file, catalogue, width=0, omit_header=True, ignore_obsolete=True)
    return sum(1 for entry in catalogue if entry.id and (entry.fuzzy or not entry.string))


def _marked(paths: Iterable[Path]) -> Iterator[str]:
    for path in sorted(paths):
        if path.suffix == ".html":
            found = extract_from_file("jinja2.ext:babel_extract", path, KEYWORDS)
            yield from (each[1] for each in found if isinstance(each[1], str))
            continue
        # Babel's reader of Python differs between versions on calls inside f-strings.
        for node in _nodes([path]):
            match node:
                case ast.Call(ast.Name(name), [ast.Constant(str(text)), *_]) if name in KEYWORDS:
                    yield text
                case ast.Call(ast.Name("join"), [ast.Constant(str(text)), _]) if text.strip():
                    yield text


def _of_checks(paths: Iterable[Path]) -> Iterator[str]:
    """A check's docstring, and every string of several words in the code around it."""
    for path in sorted(paths):
        yield from (" ".join(text.split()) for text in _docstrings([path], "check"))
        nodes, unshown = list(_nodes([path])), set()
        for node in nodes:
            match node:
                case ast.Expr(ast.Constant()) | ast.JoinedStr() | ast.keyword("on"):
                    unshown |= set(ast.walk(node))
        for node in nodes:
            match node:
                case ast.Constant(str(text)) if node not in unshown and WORDS.search(text):
                    yield text
        yield from _marked([path])


def _docstrings(paths: Iterable[Path], decorator: str) -> Iterator[str]:
    for node in _nodes(paths):
        if isinstance(node, ast.FunctionDef) and (text := ast.get_docstring(node)):
            calls = (each.func for each in node.decorator_list if isinstance(each, ast.Call))
            is_marked = any(ast.unparse(each).endswith(decorator) for each in calls)
            if is_marked or node.name.startswith("test"):
                yield text


def _help(paths: Iterable[Path]) -> Iterator[str]:
    for node in _nodes(paths):
        match node:
            case ast.keyword("help", ast.Constant(str(text))):
                yield text


def _nodes(paths: Iterable[Path]) -> Iterator[ast.AST]:
    for path in paths:
        nodes = ast.walk(ast.parse(path.read_bytes()))
        yield from sorted(nodes, key=lambda node: getattr(node, "lineno", 0))


def _of_toml(path: Path) -> Iterator[str]:
    def prose(key: str, value: Any) -> Iterator[str]:
        if isinstance(value, str) and key in PROSE_KEYS and value.strip():
            yield value.strip()
        elif isinstance(value, dict | list) and key != "edit":
            pairs = value.items() if isinstance(value, dict) else ((key, each) for each in value)
            for pair in pairs:
                yield from prose(*pair)

    return prose("", tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {})


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve() if sys.argv[1:] else ENGINE.parent
    for folder, ids in messages(Course(root)).items():
        for path in (folder / f"{each}.po" for each in LANGUAGES if each != "en"):
            if ids and path.is_relative_to(root) and (left := update(path, ids)):
                print(f"{path}: {left} to translate")
