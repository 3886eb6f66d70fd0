"""Turn nbgrader's `### AUTOTEST` lines into assertions about the solution's own values."""

import hashlib
from collections.abc import Callable
from typing import Any

import jinja2

WORD = "AUTOTEST"


def expand(code: str, templates: dict[str, Any], run: Callable[[str], Any]) -> str:
    """`run` executes code in the solved notebook, and gives the value of its last expression."""
    lines: list[str] = []
    done, is_set_up = 0, False
    salt = hashlib.sha256(code.encode()).hexdigest()[:5]
    for line in code.split("\n"):
        before, found, snippets = line.partition(WORD)
        if not found or not line.lstrip().startswith("#"):
            lines.append(line)
            continue
        if not is_set_up:
            lines.append(templates.get("setup") or "")
            is_set_up = True
        run("\n".join(lines[done:]))
        for snippet in filter(None, map(str.strip, snippets.split(";"))):
            hashed = f"{salt}{len(lines):x}" if "HASHED" in before else None
            lines += _checks(snippet, hashed, templates, run)
        done = len(lines)
    run("\n".join(lines[done:]))
    return "\n".join([*lines, templates.get("success") or ""])


def _checks(
    snippet: str, salt: str | None, templates: dict[str, Any], run: Callable[[str], Any]
) -> list[str]:
    kind = _shown(run(_fill(templates["dispatch"], snippet=snippet)))
    checks = []
    for entry in templates["templates"].get(kind) or templates["templates"]["default"]:
        test = _fill(templates["normalize"], snippet=_fill(entry["test"], snippet=snippet))
        if salt:
            test = _fill(templates["hash"], snippet=test, salt=salt)
        message = _fill(entry["fail"], snippet=snippet).replace('"', '\\"')
        value = _shown(run(test))
        checks.append(_fill(templates["check"], snippet=test, value=value, message=message))
    return checks


def _fill(template: str, **values: str) -> str:
    return str(jinja2.Template(template).render(values))


def _shown(value: Any) -> str:
    """As IPython displays it, without the quotes of a string."""
    if isinstance(value, type):
        return f"{value.__module__}.{value.__qualname__}".removeprefix("builtins.")
    return repr(value).strip('"').strip("'")
