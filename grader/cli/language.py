"""Students' commands speak the student's language, in `--help` and usage errors too."""

import contextlib
import copy
import gettext
import inspect
from pathlib import Path
from typing import Any

import click

from grader.core.course import Course
from grader.core.errors import UserError
from grader.core.language import LANGUAGES, choose, speak, spoken, tr
from grader.core.messages import msg

# Click's own messages that a student may meet. It comes with no translations.
OF_CLICK = (
    msg("Usage:"),
    msg("Options"),
    msg("Show this message and exit."),
    msg("Try '{command} {option}' for help."),
    msg("Error: {message}"),
    msg("Missing argument"),
    msg("No such option: {name}"),
    msg("No such option {name!r}."),
    msg("Did you mean {possibility}?"),
    msg("(Did you mean one of: {possibilities}?)"),
    msg("Option {name!r} requires an argument."),
    msg("Got unexpected extra argument ({args})"),
    msg("Got unexpected extra arguments ({args})"),
    msg("Invalid value for {param_hint}: {message}"),
    msg("{value!r} is not one of {choices}."),
    msg("{name} {filename!r} does not exist."),
    msg("{name} {filename!r} is a directory."),
    msg("{name} {filename!r} is a file."),
    msg("Aborted!"),
)


class StudentCommand(click.Command):
    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(
                ["--lang"],
                type=click.Choice(LANGUAGES),
                expose_value=False,
                help="By default, the course's language, else the system's.",
            )
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Look ahead for the language, since any argument may lead to help or to an error."""
        lenient = click.Context(self, resilient_parsing=True, ignore_unknown_options=True)
        given = self.make_parser(lenient).parse_args(list(args))[0]
        asked = given.get("lang") if given.get("lang") in LANGUAGES else None
        speak(choose(asked))
        folder = given.get("course")
        with contextlib.suppress(UserError):
            ctx.meta["course"] = Course.find(Path(folder) if isinstance(folder, str) else None)
        speak(choose(asked, ctx.meta.get("course")))
        if spoken() != "en":
            _translate_click()
        return super().parse_args(ctx, args)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = copy.copy(self)
        shown.help = tr(inspect.cleandoc(self.help or ""))
        shown.params, shown.add_help_option = list(map(copy.copy, self.get_params(ctx))), False
        for each in shown.params:
            if isinstance(each, click.Option) and each.help:
                each.help = tr(each.help)
        click.Command.format_help(shown, ctx, formatter)


def _translate_click() -> None:
    """Click asks `gettext`, which reads only compiled catalogues."""
    vars(gettext).update(
        dgettext=lambda domain, text: tr(text),
        dngettext=lambda domain, one, many, count: tr(one if count == 1 else many),
    )
