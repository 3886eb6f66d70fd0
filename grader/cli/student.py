"""Commands for student."""

import click

COMMANDS: list[click.Command] = []
