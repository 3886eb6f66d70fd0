"""Text for students: English that remembers how it was put together, to be translated later.

A submission is graded once, and its feedback may be shown in any language afterwards.
"""

import functools
from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any, SupportsIndex

from msgspec import Struct
from msgspec.structs import asdict


class Filled(Struct, array_like=True, tag="f"):
    """A message id, and the text of each of its fields, such as `name` or `share:.0%`."""

    id: str
    fields: dict[str, "Recipe"] = {}


class Joined(Struct, array_like=True, tag="j"):
    separator: str
    parts: list["Recipe"]


# A plain string in a recipe is shown as it is: it may be a student's.
Recipe = str | Filled | Joined
# Of a record: by the name of the field, the recipe for each English text in it.
Wording = dict[str, dict[str, Filled | Joined]]


class Message(str):
    """Stays one through `+`, `str(error)`, and a slice or `strip` that takes nothing away.

    An f-string or `str.join` makes it plain English, so use `msg` and `join`.
    """

    recipe: Filled | Joined

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> str:
        return join("", [self, other])

    def __radd__(self, other: str) -> str:
        return join("", [other, self])

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        return self if (part := super().__getitem__(key)) == self else part

    def capitalize(self) -> str:
        return _message(super().capitalize(), self.recipe)

    def strip(self, chars: str | None = None) -> str:
        return self if (part := super().strip(chars)) == self else part


def msg(text: str, /, **values: Any) -> str:
    """Mark text for translation: `msg("It uses {name}, {share:.0%} of it.", name=..., share=...)`.

    Values that are messages are translated too, and others never. Without values, `text` is not
    a format string, so `msg(hint)` marks an author's sentence.
    """
    if isinstance(text, Message):
        return text
    if not values:
        return _message(text, Filled(text))
    pieces, fields = [], {}
    for literal, field in template(text):
        pieces.append(literal)
        if field:
            value = values.get(field)
            if not isinstance(value, str):
                value = f"{{{field}}}".format_map(values)
            pieces.append(value)
            fields[field] = _recipe(value)
    return _message("".join(pieces), Filled(text, fields))


def join(separator: str, parts: Iterable[str | None]) -> str:
    """`separator.join` of the parts that are not empty. " ", ", " and " and " are translated."""
    kept = list(filter(None, parts))
    if len(kept) < 2:
        return kept[0] if kept else ""
    return _message(separator.join(kept), Joined(separator, list(map(_recipe, kept))))


def cut(text: str, limit: int) -> str:
    """Only the English is cut short, unless the message is far too long in any language."""
    if isinstance(text, Message) and len(text) < 4 * limit:
        return _message(text[:limit], text.recipe)
    return text[:limit]


def english(text: str) -> str:
    """As a plain `str`, which is all that msgspec encodes."""
    return str.__str__(text)


@functools.cache
def template(text: str) -> list[tuple[str, str]]:
    """Each run of literal text, with the field that follows it, or ""."""
    return [
        (literal, f"{name or ''}{f'!{how}' if how else ''}{f':{spec}' if spec else ''}")
        for literal, name, spec, how in Formatter().parse(text)
    ]


def map_text(value: Any, change: Callable[[str, str], str], field: str = "") -> Any:
    """A copy of a record with `change(field, text)` in place of each text."""
    if isinstance(value, str):
        return change(field, value)
    if isinstance(value, Struct):
        fields = asdict(value).items()
        return type(value)(**{name: map_text(each, change, name) for name, each in fields})
    if isinstance(value, list | tuple):
        return type(value)(map_text(each, change, field) for each in value)
    if isinstance(value, dict):
        return {key: map_text(each, change, field) for key, each in value.items()}
    return value


def _message(text: str, recipe: Filled | Joined) -> Message:
    message = Message(text)
    message.recipe = recipe
    return message


def _recipe(text: str) -> Recipe:
    return text.recipe if isinstance(text, Message) else str(text)
