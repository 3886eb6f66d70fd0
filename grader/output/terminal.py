"""Feedback on one submission, as text."""

import textwrap
from collections.abc import Iterator

import click

from grader.core.record import FunctionResult, Graded, Listing
from grader.output.text import printable

WIDTH = 96
SHOWN_FAILURES = 2
# Lines of pytest's explanation of an assert.
MAX_EXPLAINED = 10
COLOURS = {"correct": "green", "follows": "yellow", "not attempted": "bright_black"}


def feedback(assignment: str, graded: Graded, hidden: bool) -> str:
    """With terminal colours, which `click.echo` and `click.unstyle` remove where needed."""
    result = graded.result
    width = max(map(len, result.functions), default=0)
    lines = []
    for name, each in result.functions.items():
        points = f"{each.score:g}/{each.max_score:g}"
        status = click.style(each.status, fg=COLOURS.get(each.status, "red"))
        lines.append(f"{click.style(name.ljust(width), bold=True)}  {points:>7}  {status}")
        lines += details(assignment, name, each, graded.listing)
    lines += [""] * bool(lines[-1]) + [_wrap(f"Note: {note}", 0) for note in result.notes]
    total = click.style(f"{assignment}: {result.score:g}/{result.max_score:g}", bold=True)
    return "\n".join([*lines, f"{total} ({'public and hidden' if hidden else 'public'} checks)"])


def details(assignment: str, name: str, result: FunctionResult, listing: Listing) -> Iterator[str]:
    """The cause, then what failed and how to look into it."""
    if result.diagnosis:
        yield click.style(_wrap(result.diagnosis, 4), bold=True)
    for line in result.marked:
        text = printable(listing.lines[line - 1].strip()[:200])
        yield f"    {listing.place(line)} > {click.style(text, fg='red')}"
    if result.kept:
        yield _wrap(result.credit, 4)
    for failure in result.failures[:SHOWN_FAILURES]:
        yield _wrap(f"Failed: {failure.sentence}", 4)
        if failure.observed not in (result.diagnosis or ""):
            lines = failure.observed.splitlines()[:MAX_EXPLAINED]
            yield from (_wrap(line, 12) for line in lines if line.strip())
    if len(result.failures) > SHOWN_FAILURES:
        yield f"    ... and {len(result.failures) - SHOWN_FAILURES} more."
    if result.example:
        yield "    The smallest input that it gets wrong:"
        yield textwrap.indent(printable(result.example), " " * 8)
    if case := next((each.case for each in result.failures if each.case), None):
        call = f'{name}(*grader.inputs("{assignment}", "{name}", "{case}"))'
        yield click.style(f"    Try it: import grader; {call}", dim=True)
    if result.printed and result.failures:
        yield "    It printed:"
        yield textwrap.indent(printable("\n".join(result.printed.splitlines()[:8])), "    | ")
    if result.diagnosis or result.failures:
        yield ""


def _wrap(text: str, indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(printable(text), WIDTH, initial_indent=margin, subsequent_indent=margin)
