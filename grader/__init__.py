"""Eigengrade: a grader for NumPy assignments. Students call `check` and `inputs` from Python."""

from typing import Any


def check(assignment: str, *functions: str, lang: str | None = None) -> None:
    """In a notebook: show feedback on the functions as they are now defined, in "en" or "zh"."""
    from grader.practice.notebook import show_feedback

    show_feedback(assignment, functions, lang)


def inputs(assignment: str, function: str, case: str) -> list[Any]:
    """The arguments of a public case, such as "tall-1", that feedback named."""
    from grader.core.course import Course
    from grader.practice.debug import find_case

    return find_case(Course.find().assignment(assignment), function, case).args
