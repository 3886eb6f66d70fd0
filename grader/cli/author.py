"""Commands for those who write assignments."""

import sys

import click

from grader.cli.options import course_option
from grader.core.course import Assignment, Course
from grader.core.errors import UserError


def chosen(course: Course, name: str | None) -> list[Assignment]:
    """The named assignment, or all that have a solution here."""
    found = [course.assignment(name)] if name else course.assignments()
    if not (with_solutions := [each for each in found if each.staff]):
        raise UserError("This needs a course folder with solutions/: name it with --course.")
    return with_solutions


@click.command()
@click.argument("name", required=False)
@course_option
def build(name: str | None, course: Course) -> None:
    """Generate starters and recorded values from solutions/."""
    from grader.authoring.build import build

    for assignment in chosen(course, name):
        build(assignment)
        click.echo(f"built {assignment.name}")


@click.command()
@click.argument("name", required=False)
@click.option(
    "--seeds", type=click.IntRange(1), default=10, show_default=True, help="Sets of hidden cases."
)
@course_option
def audit(name: str | None, seeds: int, course: Course) -> None:
    """Prove that the checks pass every correct method and catch every mistake."""
    from grader.authoring.audit import audit_all

    passed = True
    for assignment, report in audit_all(chosen(course, name), seeds):
        click.secho(f"{assignment.name}: {'FAILED' if report.problems else 'passed'}", bold=True)
        for fact in report.facts:
            click.echo(f"  {fact}")
        for problem in report.problems:
            click.secho(f"  ! {problem}", fg="red")
        passed &= not report.problems
    sys.exit(0 if passed else 1)


COMMANDS: list[click.Command] = [build, audit]
