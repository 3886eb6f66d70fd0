"""The marking desk, and the commands that do its work on written answers and mistakes."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.decide import decision, student_argument
from grader.cli.options import FILE, FOLDER
from grader.cli.staff import encoding_option, folder_argument, say
from grader.output.text import printable

if TYPE_CHECKING:
    from grader.staff.decide import Made
    from grader.staff.marks import Marks

question_option = click.option("--question", metavar="ID", help="Needed if there are several.")


def apply(
    folder: Path, make: "Callable[[Marks], Made]", comment: str | None, by: str | None
) -> None:
    from grader.staff.decide import decide

    outcome = decide(folder, make, printable(comment or ""), by and printable(by))
    say(outcome.lines() or ["No score moved."])


@click.command()
@folder_argument
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
@click.option("--by", metavar="NAME", help="Who decides. By default, your login.")
@click.option("--browser/--no-browser", default=True, help="Whether to open the desk at once.")
@click.option("--course", type=FOLDER, help="For a folder that an earlier release graded.")
def review(folder: Path, port: int, by: str | None, browser: bool, course: Path | None) -> None:
    """Open the marking desk: written answers, mistakes and doubts, in the browser."""
    from grader.review.server import serve

    serve(folder, port, by and printable(by), browser, course)


@decision
@student_argument
@click.argument("score", type=float, required=False)
@question_option
@click.option("--item", "items", type=int, multiple=True, help="A rubric item that applies.")
@click.option("--remove", is_flag=True, help="Leave the answer unmarked.")
def mark(
    folder: Path,
    id: str,
    score: float | None,
    question: str | None,
    items: tuple[int, ...],
    remove: bool,
    comment: str | None,
    by: str | None,
) -> None:
    """Mark a written answer, with a SCORE or with items of its rubric."""
    from grader.staff import marking

    if remove == (score is not None or bool(items)):
        raise click.UsageError("Give either a SCORE or an --item, or --remove.")
    apply(folder, lambda marks: marking.mark(marks, id, question, score, items), comment, by)


@decision
@click.argument("sheet", type=FILE)
@encoding_option
def read_marks(
    folder: Path, sheet: Path, encoding: str | None, comment: str | None, by: str | None
) -> None:
    """Read the marks from a SHEET that `grader export marking` wrote."""
    from grader.staff.marksheet import read_sheet

    def make(marks: "Marks") -> "Made":
        found, notes = read_sheet(marks, marks.settle(), sheet, encoding)
        say([*notes, f"Marks read: {len(found)}."])
        return found

    apply(folder, make, comment, by)


@decision
@question_option
@click.option("--item", type=int, help="The item to change. Without it, --text adds one.")
@click.option("--text", help="The item's words, which students read. Empty removes the item.")
@click.option("--points", type=float, help="What the item adds, or takes away if negative.")
@click.option("--worth", type=float, help="The question's points. At 0 it does not count.")
@click.option("--from-full/--from-zero", default=None, help="What the items are added to.")
def rubric(
    folder: Path,
    question: str | None,
    item: int | None,
    text: str | None,
    points: float | None,
    worth: float | None,
    from_full: bool | None,
    comment: str | None,
    by: str | None,
) -> None:
    """Show the written questions' rubrics, or change one. Every mark follows."""
    from grader.staff import marking
    from grader.staff.listings import rubric_lines

    is_item, is_question = (item, text, points) != (None,) * 3, (worth, from_full) != (None, None)
    if is_item and is_question:
        raise click.UsageError("Change an item and the question in two commands.")
    if is_item:
        words = text and printable(text)
        apply(folder, lambda m: marking.set_item(m, question, item, words, points), comment, by)
    elif is_question:
        apply(folder, lambda m: marking.set_question(m, question, worth, from_full), comment, by)
    say(rubric_lines(folder))


@click.command()
@folder_argument
def mistakes(folder: Path) -> None:
    """List the class's mistakes, each with the function and label that `credit` takes."""
    from grader.staff.listings import mistake_lines

    say(mistake_lines(folder))


@decision
@click.argument("function")
@click.argument("label")
@click.argument("score", type=float, required=False)
@click.option("--remove", is_flag=True, help="Take the decision back.")
def credit(
    folder: Path,
    function: str,
    label: str,
    score: float | None,
    remove: bool,
    comment: str | None,
    by: str | None,
) -> None:
    """Give FUNCTION a SCORE, a --comment or both, for everyone with the mistake LABEL."""
    from grader.staff.marking import set_credit

    if remove == (score is not None or bool(comment)):
        raise click.UsageError("Give a SCORE, a --comment or both, or else --remove.")
    apply(folder, lambda marks: set_credit(marks.settle(), function, label, score), comment, by)


COMMANDS = [review, mark, read_marks, rubric, mistakes, credit]
