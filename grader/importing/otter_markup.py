"""The comments with which Otter marks solutions and prompts inside a cell."""

import re

from grader.core.errors import UserError

DROPPED = ("# SOLUTION NO PROMPT", "# BEGIN PROMPT", "# END PROMPT", "# SEED")
TARGETS = r"[\w.]+(?:\[.*?\])*(?:\s*,\s*[\w.]+(?:\[.*?\])*)*,?"
ONE_LINE = re.compile(rf"(\s*)({TARGETS}\s*=(?!=))?.*# ?SOLUTION")


def without_ignored(text: str) -> str:
    """Lines that are for the instructor alone."""
    text = re.sub(r"(?ims)^[ \t]*#\s*BEGIN\s*IGNORE.*?# END IGNORE[ \t]*$\n?", "", text)
    if re.search(r"(?im)^[ \t]*#\s*BEGIN\s*IGNORE", text):
        raise UserError("BEGIN IGNORE has no END IGNORE below it.")
    return re.sub(r"(?m)^.*# IGNORE[ \t]*$\n?", "", text)


def blanked(text: str) -> str:
    """A cell as students get it."""
    kept: list[str] = []
    is_inside = False
    for line in text.split("\n"):
        begins = re.match(r"(\s*)#+ ?BEGIN SOLUTION( NO PROMPT)?", line)
        if begins or re.search(r"# ?END SOLUTION\s*$", line):
            if is_inside == bool(begins):
                raise UserError("BEGIN SOLUTION and END SOLUTION do not come in pairs.")
            is_inside = bool(begins)
            kept += [f"{begins[1]}..."] if begins and not begins[2] else []
        elif not is_inside and not line.rstrip().endswith(DROPPED):
            answer = ONE_LINE.match(line)
            kept.append(f"{answer[1]}{f'{answer[2]} ' if answer[2] else ''}..." if answer else line)
    if is_inside:
        raise UserError("BEGIN SOLUTION has no END SOLUTION below it.")
    return "\n".join(kept)
