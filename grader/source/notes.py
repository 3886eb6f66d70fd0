"""Telling a student which parts of their file were left out."""

from grader.core.record import Listing
from grader.source.needs import DEFINITIONS, Statement
from grader.source.syntax import Parser, does_nothing

MAX_NOTES = 12


def places(listing: Listing, lines: list[int]) -> str:
    lines = sorted(set(lines))
    more = f"; and {len(lines) - MAX_NOTES} more" if len(lines) > MAX_NOTES else ""
    return "; ".join(map(listing.place, lines[:MAX_NOTES])) + more


def skipped(listing: Listing, parser: Parser, unused: list[Statement]) -> list[str]:
    notes = [
        f"Skipped a statement with a syntax error at {listing.place(each.line)}: {each.reason}."
        for each in parser.invalid[:MAX_NOTES]
    ]
    if parser.commands:
        notes.append(f"Skipped notebook and shell commands: {places(listing, parser.commands)}.")
    nodes = [each.node for each in unused if not isinstance(each.node, DEFINITIONS)]
    if lines := [node.lineno for node in nodes if not does_nothing(node)]:
        notes.append(f"Skipped code that no graded function needs: {places(listing, lines)}.")
    return notes
