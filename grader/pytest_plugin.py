"""Registers the `points` mark, so that graded tests also run under plain pytest."""

from typing import Any

POINTS = (
    "points(number=1, function=None, guards=None): what a test is worth, the function or part "
    "that it counts for, or the public test whose points a hidden one protects"
)


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", POINTS)
