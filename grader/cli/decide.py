"""The commands with which staff decide about a graded folder, and look at what was decided."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from grader.cli.staff import folder_argument, say
from grader.core.errors import UserError
from grader.output.text import printable

student_argument = click.argument("id", metavar="STUDENT")
team_option = click.option("--team", is_flag=True, help="For everyone in the student's team.")


def decision(command: Callable[..., None]) -> click.Command:
    command = click.option("--by", metavar="NAME", help="Who decides. By default, your login.")(
        command
    )
    command = click.option(
        "--comment", "-m", help="The reason. Students read it with a score or a mark."
    )(command)
    return click.command()(folder_argument(command))


def apply(action: str, folder: Path, comment: str | None, by: str | None, **given: Any) -> None:
    from grader.staff import decide

    make = getattr(decide, action)
    who = by and printable(by)
    outcome = decide.decide(folder, lambda m: make(m, **given), printable(comment or ""), who)
    say(outcome.lines() or ["No score moved."])


def read_time(context: click.Context, parameter: click.Parameter, text: str) -> datetime:
    from grader.staff import policy

    try:
        return policy.read_time(text)
    except UserError as error:
        raise click.BadParameter(str(error)) from None


@decision
@student_argument
@click.argument("score", type=float, required=False)
@click.option("--function", metavar="NAME", help="Set one function's score, not the whole.")
@click.option("--code", is_flag=True, help="Set the code's score, and add the written marks.")
@click.option("--remove", is_flag=True, help="Take the override back.")
@team_option
def override(remove: bool, **options: Any) -> None:
    """Set a student's score by hand.

    A whole score is final. With --function, any late penalty still applies.
    """
    if (options["score"] is None) != remove or not (remove or options["comment"]):
        raise click.UsageError("Give either a SCORE and a --comment, or --remove.")
    apply("set_score", **options)


@decision
@click.argument("entry")
@click.argument("ids", metavar="STUDENT...", nargs=-1, required=True)
def assign(**options: Any) -> None:
    """Say whose a hand-in is. ENTRY is its name in the download or on the needs-attention list."""
    apply("assign", **options)


@decision
@student_argument
@click.argument("attempt", required=False)
@click.option("--file", metavar="NAME", help="Grade only this file of the attempt.")
@team_option
def choose(**options: Any) -> None:
    """Say which attempt counts. ATTEMPT is a number or a name from `grader attempts`."""
    if not (options["attempt"] or options["file"]):
        raise click.UsageError("Give an ATTEMPT, a --file, or both.")
    apply("choose", **options)


@decision
@student_argument
@click.argument("time", callback=read_time)
def time(**options: Any) -> None:
    """Give the time at which a student's attempt was handed in."""
    apply("set_time", **options)


@decision
@student_argument
@click.argument("deadline", callback=read_time)
@team_option
def extend(**options: Any) -> None:
    """Give a student a deadline of their own."""
    apply("extend", **options)


@decision
@click.argument("entry")
def dismiss(**options: Any) -> None:
    """Let a doubtful score stand, or leave out a file that is no student's work."""
    apply("dismiss", **options)


@decision
@click.argument("number", type=int, required=False)
def undo(**options: Any) -> None:
    """Take back the last decision or download, or the one with this NUMBER in the history."""
    apply("undo", **options)


@click.command()
@folder_argument
def history(folder: Path) -> None:
    """List every download and decision, with who and when."""
    from grader.staff.listings import history_lines

    say(history_lines(folder))


@click.command()
@folder_argument
@student_argument
def attempts(folder: Path, id: str) -> None:
    """List a student's attempts. A star marks the one that counts."""
    from grader.staff.listings import attempt_lines

    say(attempt_lines(folder, id))


COMMANDS = [override, assign, choose, time, extend, dismiss, undo, history, attempts]
