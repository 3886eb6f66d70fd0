"""Instructors' notebooks in nbgrader's and Otter's formats, and students' copies of them."""

import json
import textwrap


def cell(text, kind="code", shows=None, **marks):
    made = {"cell_type": kind, "metadata": {}, "source": textwrap.dedent(text).strip("\n")}
    if kind == "code":
        result = {"output_type": "execute_result", "execution_count": 1, "metadata": {}}
        outputs = [] if shows is None else [result | {"data": {"text/plain": [shows]}}]
        made |= {"execution_count": None, "outputs": outputs}
    if marks:
        unset = dict.fromkeys(("grade", "solution", "locked", "task"), False)
        made["metadata"]["nbgrader"] = {"schema_version": 3, **unset, **marks}
    return made


def answer(name, text):
    return cell(text, grade_id=name, solution=True)


def locked(name, text):
    return cell(text, grade_id=name, locked=True)


def graded(name, points, text, **more):
    return cell(text, grade_id=name, grade=True, locked=True, points=points, **more)


def manual(name, points, text):
    return cell(text, "markdown", grade_id=name, grade=True, solution=True, points=points)


def question(config, solution, *tests):
    """An Otter question. A text solution is a Markdown cell."""
    solution = solution if isinstance(solution, dict) else cell(solution)
    return [
        cell(f"# BEGIN QUESTION\n{config}", "raw"),
        cell("What is asked.", "markdown"),
        *[cell("# BEGIN SOLUTION", "raw"), solution, cell("# END SOLUTION", "raw")],
        *([cell("# BEGIN TESTS", "raw"), *tests, cell("# END TESTS", "raw")] if tests else []),
        cell("# END QUESTION", "raw"),
    ]


def save(path, cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path.parent.mkdir(parents=True, exist_ok=True)
    whole = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    path.write_text(json.dumps(whole), "utf-8")
    return path


def filled(released, answers):
    """The cells of a released notebook, with new text in those whose ids are in `answers`."""
    cells = json.loads(released.read_bytes())["cells"]
    for each in cells:
        name = each["metadata"].get("nbgrader", {}).get("grade_id")
        each["source"] = textwrap.dedent(answers.get(name, "".join(each["source"])))
    return cells
