"""Make the file that students start from."""

import re

from grader.authoring import variants
from grader.core.course import Assignment


def starter(assignment: Assignment) -> str:
    """The solution without its bodies, and without the helpers whose names start with `_`."""
    text = variants.solution(assignment)
    for function in assignment.settings.functions:
        before, _, after = variants.split(text, function)
        text = f"{before}    raise NotImplementedError\n{after}"
    lines = text.splitlines(keepends=True)
    for name, node in reversed(variants.definitions(text).items()):
        if name.startswith("_"):
            first = node.decorator_list[0] if node.decorator_list else node
            del lines[first.lineno - 1 : node.end_lineno]
    return re.sub(r"\n{4,}", "\n\n\n", "".join(lines)).rstrip() + "\n"
