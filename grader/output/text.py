"""Users' text, made safe to show."""

import re

CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or break an XML file."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
