"""The files that a student begins with. The notebook is made from the script."""

import ast
import json
from pathlib import Path
from typing import Any

from grader.core.course import Assignment
from grader.core.language import say, spoken, tr
from grader.core.messages import join, msg
from grader.core.outline import RELEASED
from grader.source.written import QUESTION, STUB, questions, script_prompts

STEPS = msg(
    "Fill in each function and run its cell, then run the last cell for feedback. Add any cells that you like."
)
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
    if (folder / RELEASED).exists():
        texts = {f"{name}.ipynb": (folder / RELEASED).read_text("utf-8")}
    elif as_notebook:
        texts = {f"{name}.ipynb": json.dumps(notebook(assignment), indent=1, ensure_ascii=False)}
    else:
        texts = {
            f"{assignment.module}.py": assignment.starter + script_prompts(questions(assignment))
        }
    if (folder / "checks.py").exists() and not (folder / RELEASED).exists():
        texts[f"test_{name}.py"] = TESTS.format(name=name)
    # Plain test files import the student's module, so they run as they are.
    for pattern in ("test_*.py", "*_test.py", "conftest.py"):
        texts |= {path.name: path.read_text("utf-8") for path in sorted(folder.glob(pattern))}
    texts |= {f"{module}.py": text for module, text in assignment.modules.items()}
    given = [*folder.glob("handout*.md"), *folder.glob("*.png")]
    copies = {path.name.replace("handout", name): path.read_bytes() for path in sorted(given)}
    copies |= {key: path.read_bytes() for key, path in assignment.data.items()}
    return {key: text.encode() for key, text in texts.items()} | copies


def handout_name(assignment: Assignment) -> str | None:
    """As `files` names it: the one in the student's language, if there is one."""
    for suffix in (f".{spoken()}.md", ".md"):
        if (assignment.public / f"handout{suffix}").exists():
            return assignment.name + suffix
    return None


def notebook(assignment: Assignment, steps: str = STEPS) -> dict[str, Any]:
    """Each graded function, class or variable has a cell of its own, whose id is its name."""
    name, settings = assignment.name, assignment.settings
    handout = handout_name(assignment)
    where = handout and msg("The handout is `{handout}`.", handout=handout)
    intro = f"# {tr(settings.title)}\n\n{say(join(' ', [where, steps]))}"
    cells = [cell("markdown", "intro", intro), *code_cells(assignment.starter, settings.functions)]
    for question in questions(assignment):
        heading = tr("Written question") + f": {question.id}" * (question.id != QUESTION)
        cells.append(
            cell("markdown", f"{question.id}-text", f"## {heading}\n\n{tr(question.text)}")
        )
        cells.append(cell("markdown", question.id, say(STUB)))
    language = f', lang="{spoken()}"' * (spoken() != "en")
    cells.append(cell("code", "feedback", f'import grader\n\ngrader.check("{name}"{language})'))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


def code_cells(starter: str, graded: list[str]) -> list[dict[str, Any]]:
    cells: list[dict[str, Any]] = []
    lines, done = starter.splitlines(), 0

    def add_given(end: int) -> None:
        if given := "\n".join(lines[done:end]).strip():
            cells.append(cell("code", f"given-{len(cells) + 1}", given))

    for node in ast.parse(starter).body:
        name = (
            ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else vars(node).get("name")
        )
        if name in graded and name not in (each["id"] for each in cells):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
            add_given(first)
            done = node.end_lineno or node.lineno
            cells.append(cell("code", name, "\n".join(lines[first:done])))
    add_given(len(lines))
    return cells


def cell(kind: str, identifier: str, source: str) -> dict[str, Any]:
    unrun = {"execution_count": None, "outputs": list[Any]()} if kind == "code" else {}
    return {"cell_type": kind, "id": identifier, "metadata": {}, "source": source, **unrun}
