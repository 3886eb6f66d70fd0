"""The files that a student begins with. The notebook is made from the script."""

import ast
import json
from pathlib import Path
from typing import Any

from grader.core.course import Assignment

TESTS = '''"""The public checks of {name}, for `pytest` and editors. Hand in only your own file."""

from grader.practice.debug import public_tests

globals().update(public_tests("{name}", __file__))
'''


def start(assignment: Assignment, folder: Path, as_notebook: bool) -> dict[Path, bool]:
    """Write what is not there yet, and say for each file whether it is new."""
    written = {}
    for name, data in files(assignment, as_notebook).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / name).open("xb") as file:
                file.write(data)
            written[folder / name] = True
        except FileExistsError:
            written[folder / name] = False
    return written


def files(assignment: Assignment, as_notebook: bool) -> dict[str, bytes]:
    """The student's own file comes first."""
    name, folder = assignment.name, assignment.public
    if as_notebook:
        texts = {f"{name}.ipynb": json.dumps(notebook(assignment), indent=1, ensure_ascii=False)}
    else:
        texts = {f"{name}.py": assignment.starter}
    texts[f"test_{name}.py"] = TESTS.format(name=name)
    texts |= {f"{module}.py": text for module, text in assignment.modules.items()}
    given = [*folder.glob("handout*.md"), *folder.glob("*.png")]
    copies = {path.name.replace("handout", name): path.read_bytes() for path in sorted(given)}
    copies |= {key: path.read_bytes() for key, path in assignment.data.items()}
    return {key: text.encode() for key, text in texts.items()} | copies


def notebook(assignment: Assignment) -> dict[str, Any]:
    """Each function has a cell of its own, whose id is its name."""
    name, settings = assignment.name, assignment.settings
    intro = (
        f"# {settings.title}\n\nThe handout is `{name}.md`. Fill in each function and run its "
        "cell, then run the last cell for feedback. Add any cells that you like."
    )
    cells = [cell("markdown", "intro", intro)]
    lines, done = assignment.starter.splitlines(), 0
    for node in ast.parse(assignment.starter).body:
        if isinstance(node, ast.FunctionDef) and node.name in settings.functions:
            if given := "\n".join(lines[done : node.lineno - 1]).strip():
                cells.append(cell("code", f"given-{len(cells)}", given))
            done = node.end_lineno or node.lineno
            cells.append(cell("code", node.name, "\n".join(lines[node.lineno - 1 : done])))
    if given := "\n".join(lines[done:]).strip():
        cells.append(cell("code", f"given-{len(cells)}", given))
    cells += [
        cell("markdown", "question-text", f"## Written question\n\n{settings.question.strip()}"),
        cell("markdown", "question", "*Your answer here.*"),
        cell("code", "feedback", f'import grader\n\ngrader.check("{name}")'),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


def cell(kind: str, identifier: str, source: str) -> dict[str, Any]:
    unrun = {"execution_count": None, "outputs": list[Any]()} if kind == "code" else {}
    return {"cell_type": kind, "id": identifier, "metadata": {}, "source": source, **unrun}
