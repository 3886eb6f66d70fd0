"""Commands for author."""

import click

COMMANDS: list[click.Command] = []
