"""The log of faults in checks and in the grader itself."""

from datetime import datetime
from pathlib import Path

from grader.core.record import Graded
from grader.output.text import printable

LOG = "errors.log"


def write_log(folder: Path, graded: Graded) -> Path:
    """Add the traceback of a result that has one."""
    when = datetime.now().astimezone().isoformat(" ", "seconds")
    with (folder / LOG).open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(printable(f"{when} {graded.result.problem}\n{graded.log}\n"))
    return folder / LOG
