"""Put an exception of the student's into words, at the student's own line."""

import ast
import builtins
import re

from grader.core.course import Assignment
from grader.diagnosis.finding import Cause
from grader.source.imports import LIBRARIES
from grader.worker.channel import Stopped
from grader.worker.protocol import Raised
from grader.worker.runner import Runner

KINDS = {name for name in dir(builtins) if name[0].isupper()} | {"LinAlgError"}
ADVICE = {
    "SystemExit": "It calls `exit`. Return the result instead.",
    "RecursionError": "A function calls itself without end.",
    "NotImplementedError": "The starter's `raise NotImplementedError` is still there.",
    "EOFError": "It asks for input. Use only the arguments.",
    "PermissionError": "Graded code cannot use outside files, the network or other processes.",
    "FileNotFoundError": "Graded code has no data files. Use only the arguments.",
}
SHAPES = re.compile("broadcast|core dimension|not aligned|must be square|ncompatible dim")


def line_of(raised: Raised, runner: Runner) -> int | None:
    return raised.line if 0 < (raised.line or 0) <= len(runner.program.listing.lines) else None


def explain(raised: Raised, runner: Runner, veiled: bool) -> Cause:
    """A `veiled` exception arose among secrets, so only its built-in kind and line are told."""
    kind = raised.kind if raised.kind in KINDS else "Exception"
    line = line_of(raised, runner)
    where = f" at {runner.program.listing.place(line)}" if line else ""
    if veiled:
        return Cause(f"raises {kind}", f"It raises {kind}{where}. {ADVICE.get(kind, '')}".strip())
    if cause := _undefined(raised, runner, where):
        return cause
    text = " ".join(raised.text[:300].split()).rstrip(".")
    advice = ADVICE.get(kind, "")
    if SHAPES.search(text):
        advice = "The arrays on that line have shapes that do not fit together."
    return Cause(
        f"raises {kind}", f"It raises {kind}{where}{text and ': '}{text}. {advice}".strip()
    )


def _undefined(raised: Raised, runner: Runner, where: str) -> Cause | None:
    """Trace a name that was not found back to the statement that failed to define it."""
    program, name = runner.program, (raised.name or "")[:80]
    if raised.kind == "ModuleNotFoundError" and name.isidentifier():
        text = f"It uses {name}{where}, which this assignment does not allow."
        if name not in LIBRARIES:
            text += " If that is a file of yours, hand it in too."
        return Cause(f"imports {name}", text)
    steps = {
        each: (program.steps[index].line, failure)
        for index, failure in runner.loader.failed_steps.items()
        for each in program.steps[index].binds
    }
    cause = None
    while raised.kind == "NameError":
        name = raised.name or ""
        if invalid := program.invalid.get(name):
            place = program.listing.place(invalid.line)
            text = f"It needs `{name}`, which has a syntax error at {place}: {invalid.reason}."
            return Cause("syntax error", text)
        if name not in steps:
            break
        line, failure = steps.pop(name)
        setter = program.listing.place(line) if line else "the starter's code"
        start = f"It needs `{name}`, which {setter} failed to set."
        if isinstance(failure, Stopped):
            return Cause(failure.label, f"{start} {failure}")
        raised = failure
        last = Raised(
            raised.kind, raised.text, name=raised.name if raised.kind != "NameError" else None
        )
        cause = explain(last, runner, veiled=False)
        cause = cause._replace(text=f"{start} {cause.text}")
    return cause


def wrong_signature(
    function: str, runner: Runner, assignment: Assignment, rejected: bool
) -> Cause | None:
    """`rejected` says that a call failed before it reached the function's first line."""
    own, asked = runner.program.functions[function].parameters, assignment.parameters[function]
    if rejected or (own != asked and sorted(own) == sorted(asked)):
        args = assignment.signatures[function]
        defaults = [""] * len(asked) + [f"={ast.unparse(each)}" for each in args.defaults]
        signature = ", ".join(map("".join, zip(asked, defaults[-len(asked) :])))
        return Cause("wrong signature", f"Its signature has to be `{function}({signature})`.")
    return None


def changed(arguments: set[str]) -> Cause | None:
    """An argument whose name is not known is ""."""
    names = " and ".join(f"`{name}`" for name in sorted(arguments) if name)
    which = f"its argument {names}" if names else "an argument"
    text = f"It changes {which} in place. Work on a copy."
    return Cause("changes an argument", text) if arguments else None
