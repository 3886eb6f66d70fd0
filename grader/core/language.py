"""The language that students are addressed in, and translation from gettext catalogues.

The `.po` files are read as they are, so there is no compiled copy to go stale. Text that has no
translation stays English.
"""

import functools
import locale
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import replace

from grader.core.course import ENGINE, Assignment, Course, Language
from grader.core.errors import UserError
from grader.core.messages import Joined, Message, Recipe, english, map_text, msg, template
from grader.core.record import Result

LANGUAGES: tuple[str, ...] = get_args(Language)
# Chinese puts a space between a character and a Latin word or a number, and none elsewhere.
HAN = re.compile(r"[\u4e00-\u9fff]")
WIDE_MARK = re.compile(r"[，。、；：？！（）“”]")

_current = ContextVar[tuple[str, Assignment | None]]("language", default=("en", None))


def choose(asked: str | None, course: Course | None = None) -> str:
    """The language that was asked for, else the course's, else the system's."""
    if asked and asked not in LANGUAGES:
        raise UserError(f"There is no language {asked!r}. Choose from: {', '.join(LANGUAGES)}.")
    return asked or (course and course.language) or _of_system()


def speak(language: str, assignment: Assignment | None = None) -> None:
    """From now on `say` uses this language, and this assignment's catalogues with the engine's."""
    _current.set((language, assignment))


def address(name: str, asked: str | None, course: Course | None = None) -> Assignment:
    """Find an assignment for a student, and speak their language from now on, in errors too."""
    if course is None:
        speak(choose(asked))
        course = Course.find()
    speak(choose(asked, course))
    speak(spoken(), assignment := course.assignment(name))
    return assignment


@contextmanager
def speaking(language: str, assignment: Assignment | None = None) -> Iterator[None]:
    token = _current.set((language, assignment))
    try:
        yield
    finally:
        _current.reset(token)


def spoken() -> str:
    return _current.get()[0]


def say(text: str) -> str:
    """A message in the current language. Any other text comes back as it is."""
    return (
        _compose(text.recipe) if isinstance(text, Message) and spoken() != "en" else english(text)
    )


def tr(text: str, /, **values: Any) -> str:
    """Mark and translate at once, for text that is shown and not stored."""
    return say(msg(text, **values))


def translated(result: Result) -> Result:
    """A copy with its sentences in the current language. Labels and the student's text stay."""
    if spoken() == "en":
        return result

    def change(field: str, text: str) -> str:
        recipe = result.wording.get(field, {}).get(text)
        return _compose(recipe) if recipe else say(text)

    copy: Result = map_text(replace(result, wording={}), change)
    return copy


def catalogue_paths(language: str, assignment: Assignment | None) -> list[Path]:
    """The engine's, the course's and the assignment's. The later go before the earlier."""
    folders = [ENGINE / "locale"]
    if assignment:
        folders += filter(None, [assignment.public.parent, assignment.public, assignment.staff])
    return [folder / f"{language}.po" for folder in folders]


@functools.cache
def _catalogue(language: str, assignment: Assignment | None) -> dict[str, str]:
    import polib

    found: dict[str, str] = {}
    for path in filter(Path.exists, catalogue_paths(language, assignment)):
        try:
            entries = polib.pofile(path.read_text("utf-8-sig")).translated_entries()
        except (OSError, UnicodeError) as error:
            raise UserError(f"{path} is not a gettext catalogue in UTF-8: {error}") from None
        found |= {each.msgid: each.msgstr for each in entries}
    return found


def _compose(recipe: Recipe) -> str:
    if isinstance(recipe, str):
        return recipe
    catalogue = _catalogue(*_current.get())
    if isinstance(recipe, Joined):
        separator = catalogue.get(recipe.separator, recipe.separator)
        parts = [each for part in recipe.parts for each in (separator, _compose(part))]
        return functools.reduce(_attach, parts[1:])
    text = catalogue.get(recipe.id, recipe.id)
    if not recipe.fields:
        return text
    try:
        return _fill(text, recipe.fields)
    except (KeyError, ValueError):
        # A translation with a mistyped field must not cost the student the feedback.
        return _fill(recipe.id, recipe.fields)


def _fill(text: str, fields: dict[str, Recipe]) -> str:
    pieces = [
        piece
        for literal, field in template(text)
        for piece in (literal, field and _compose(fields[field]))
    ]
    return functools.reduce(_attach, pieces)


def _attach(left: str, right: str) -> str:
    """Whether a space belongs at a field's edge is known only once the field is filled."""
    ends = left.rstrip(" ")[-1:] + right.lstrip(" ")[:1]
    if len(ends) < 2 or "\n" in ends or not (HAN.search(ends) or WIDE_MARK.search(ends)):
        return left + right
    is_spaced = len(HAN.findall(ends)) == 1 and not WIDE_MARK.search(ends)
    return left.rstrip(" ") + " " * is_spaced + right.lstrip(" ")


def _of_system() -> str:
    """The variables are gettext's, in its order. Windows has a setting of its own."""
    names = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
    name = next(filter(None, map(os.environ.get, names)), "")
    if sys.platform == "win32" and not name:
        import ctypes

        name = locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    language = re.split("[^a-z]", name)[0]
    return language if language in LANGUAGES else "en"
