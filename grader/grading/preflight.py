"""Before a batch: proof that a worker on this machine can do what a right answer needs."""

import contextlib
import marshal

from grader.core.errors import UserError
from grader.core.record import Submission
from grader.grading.grader import Grader
from grader.worker.channel import Budget, Stopped
from grader.worker.protocol import Run
from grader.worker.sandbox import START_SECONDS

# What a worker only meets once it is confined: modules that load late, and files.
PROBE = """
import importlib, os, tempfile
for name in ("numpy.fft", "numpy.polynomial.legendre", "fractions", "csv"):
    importlib.import_module(name)
for name in {libraries!r}:
    if path := getattr(importlib.import_module(name), "__file__", None):
        open(path, "rb").close()
for path in {data!r}:
    open(path, "rb").close()
tempfile.NamedTemporaryFile().close()
"""


def preflight(grader: Grader) -> None:
    """A process can be killed at any moment, so only a second failure counts."""
    if _obstacle(grader) and (obstacle := _obstacle(grader)):
        advice = (
            "If Python is on a shared or network drive, such as /mnt/c, install it on a local one."
            if grader.setup.confined
            else ""
        )
        text = f"Right answers would lose points on this machine, so grading stopped. {obstacle}"
        raise UserError(f"{text} {advice}".strip())


def _obstacle(grader: Grader) -> str | None:
    assignment = grader.setup.assignment
    probe = PROBE.format(libraries=["numpy", *assignment.libraries], data=list(assignment.data)[:9])
    request = Run(marshal.dumps(compile(probe, "probe", "exec")))
    try:
        with contextlib.closing(grader.sandbox.start()) as worker:
            raised = worker.exchange(request, Budget(START_SECONDS)).raised
    except (OSError, Stopped) as error:
        return str(error)
    if raised:
        return f"A worker cannot load its libraries or files ({raised.kind}: {raised.text})."
    if assignment.staff is None:
        return None
    solution = assignment.private("solution.py")
    result = grader.grade(Submission("solution", {solution.name: solution.read_bytes()})).result
    for name, each in result.functions.items():
        if each.score < each.max_score:
            why = each.diagnosis or " ".join(failure.observed for failure in each.failures[:1])
            return f"The solution's own `{name}` fails in a worker: {why}"
    return result.problem and f"The solution cannot be graded: {result.problem}"
