"""What a notebook shows: HTML where the editor can, and the terminal's text where it cannot."""

import click

from grader.core.language import say, tr, translated
from grader.core.record import FunctionResult, Graded, Listing
from grader.output import terminal
from grader.output.pages import TEMPLATES
from grader.output.text import printable

# Lines shown above and below a marked one, and characters of each.
CONTEXT, WIDTH = 2, 300

Row = tuple[int, str, bool]


def show(plain: str, macro: str, *values: object) -> None:
    """`macro` is one of those in the template notebook.html."""
    from IPython.display import publish_display_data

    macros = TEMPLATES.get_template("notebook.html", globals={"tr": tr, "say": say}).module
    html = str(getattr(macros, macro)(*values))
    publish_display_data({"text/plain": click.unstyle(plain), "text/html": html})


def notice(text: str) -> None:
    show(printable(say(text)), "notice", say(text))


def feedback(assignment: str, graded: Graded, is_whole: bool) -> None:
    result = translated(graded.result)
    if result.problem:
        notice(result.problem)
        return
    excerpts = {name: _excerpts(each, graded.listing) for name, each in result.functions.items()}
    statuses = {name: tr(each.status) for name, each in result.functions.items()}
    plain = terminal.feedback(assignment, graded, hidden=False)
    show(plain, "feedback", assignment, result, excerpts, statuses, is_whole)


def _excerpts(function: FunctionResult, listing: Listing) -> list[tuple[str, list[Row]]]:
    """Each marked line with its neighbours in the same cell, and where it is."""
    excerpts, shown = list[tuple[str, list[Row]]](), set[int]()
    for marked in sorted(function.marked):
        if marked in shown:
            continue
        near = range(max(1, marked - CONTEXT), min(len(listing.lines), marked + CONTEXT) + 1)
        home = listing.locate(marked)[:2]
        lines = [n for n in near if n not in shown and listing.locate(n)[:2] == home]
        shown.update(lines)
        rows = [
            (listing.locate(n)[2], listing.lines[n - 1][:WIDTH], n in function.marked)
            for n in lines
        ]
        excerpts.append((say(listing.place(marked)), rows))
    return excerpts
