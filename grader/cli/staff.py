"""Commands for staff."""

import click

COMMANDS: list[click.Command] = []
