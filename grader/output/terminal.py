"""Feedback on one submission, as text."""

import textwrap
from collections.abc import Iterator

import click

from grader.core.language import say, tr, translated
from grader.core.messages import msg
from grader.core.record import FunctionResult, Graded, Listing
from grader.output.text import fill, printable

WIDTH = 96
SHOWN_FAILURES = 2
# Lines of pytest's explanation of an assert.
MAX_EXPLAINED = 10
COLOURS = {"correct": "green", "follows": "yellow", "not attempted": None}
# The statuses are labels in a result, and are translated where they are shown.
STATUSES = (
    msg("correct"),
    msg("follows"),
    msg("wrong"),
    msg("not attempted"),
    msg("missing"),
    msg("syntax error"),
)


def feedback(assignment: str, graded: Graded, hidden: bool) -> str:
    """With terminal colours, which `click.echo` and `click.unstyle` remove where needed."""
    result = translated(graded.result)
    width = max(map(len, result.functions), default=0)
    lines = []
    for name, each in result.functions.items():
        points = f"{each.score:g}/{each.max_score:g}"
        status = click.style(tr(each.status), fg=COLOURS.get(each.status, "red"))
        lines.append(f"{click.style(name.ljust(width), bold=True)}  {points:>7}  {status}")
        lines += details(assignment, name, each, graded.listing)
    lines += [""] * bool(lines[-1]) + [
        _wrap(tr("Note: {note}", note=note), 0) for note in result.notes
    ]
    total = click.style(f"{assignment}: {result.score:g}/{result.max_score:g}", bold=True)
    which = tr("(public and hidden checks)") if hidden else tr("(public checks)")
    return "\n".join([*lines, f"{total} {which}"])


def details(assignment: str, name: str, result: FunctionResult, listing: Listing) -> Iterator[str]:
    """The cause, then what failed and how to look into it. `result` is translated already."""
    if result.diagnosis:
        yield click.style(_wrap(result.diagnosis, 4), bold=True)
    for line in result.marked:
        text = printable(listing.lines[line - 1].strip()[:200])
        yield f"    {say(listing.place(line))} > {click.style(text, fg='red')}"
    if result.kept:
        yield _wrap(result.credit, 4)
    for failure in result.failures[:SHOWN_FAILURES]:
        yield _wrap(tr("Failed: {sentence}", sentence=failure.sentence), 4)
        if failure.observed not in (result.diagnosis or ""):
            lines = failure.observed.splitlines()[:MAX_EXPLAINED]
            yield from (_wrap(line, 12) for line in lines if line.strip())
    if len(result.failures) > SHOWN_FAILURES:
        yield "    " + tr("... and {count} more.", count=len(result.failures) - SHOWN_FAILURES)
    if result.example:
        yield "    " + tr("The smallest input that it gets wrong:")
        yield textwrap.indent(printable(result.example), " " * 8)
    if case := next((each.case for each in result.failures if each.case), None):
        call = f'{name}(*grader.inputs("{assignment}", "{name}", "{case}"))'
        yield click.style("    " + tr("Try it: {code}", code=f"import grader; {call}"), dim=True)
    if result.printed and result.failures:
        yield "    " + tr("It printed:")
        yield textwrap.indent(printable("\n".join(result.printed.splitlines()[:8])), "    | ")
    if result.diagnosis or result.failures:
        yield ""


def _wrap(text: str, indent: int) -> str:
    margin = " " * indent
    return fill(printable(say(text)), WIDTH, margin, margin)
