"""How a submission is to be graded. Light to import, so that a worker can start early."""

import ast
import importlib.util
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from grader.core.course import ENGINE, Assignment
from grader.core.errors import UserError
from grader.core.outline import read_outline
from grader.worker.config import WorkerConfig
from grader.worker.sandbox import Sandbox


@dataclass(frozen=True)
class Setup:
    """With no `seed` there are no hidden checks. `user` is for workers that are not confined."""

    assignment: Assignment
    seed: int | None
    confined: bool = True
    secrets: tuple[Path, ...] = ()
    user: str | None = None
    megabytes: int | None = None

    def sandbox(self) -> Sandbox:
        assignment = self.assignment
        folders = [folder.parent for folder in (assignment.public, assignment.staff) if folder]
        secrets = [*self.secrets, *folders, *(folder.parent for folder in folders), ENGINE]
        packages = {name.partition(".")[0] for name in assignment.libraries}
        for package in sorted(packages):
            if package not in sys.modules and importlib.util.find_spec(package) is None:
                raise UserError(f"{assignment.name} needs `{package}`, which is not installed.")
        # A notebook's cell may fail on an import. Its `imports` list those that work.
        starter = "" if read_outline(assignment.public) else assignment.starter
        config = WorkerConfig(
            assignment.packages,
            self.megabytes or assignment.settings.megabytes,
            [str(path.resolve()) for path in secrets],
            self.user,
            [*assignment.libraries, *_imported_by(starter, packages)],
            sorted({str(assignment.public / name.partition("/")[0]) for name in assignment.data}),
        )
        return Sandbox(config, self.confined, assignment.data)


def _imported_by(starter: str, packages: set[str]) -> list[str]:
    """Modules of the declared libraries that nearly every submission will import."""
    names: list[str] = []
    for node in ast.parse(starter).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}:{alias.name}" for alias in node.names]
    return [name for name in names if re.split("[.:]", name)[0] in packages]


def cores() -> list[int]:
    """Those that this process may use, which in a container can be far fewer than the machine's."""
    return list(os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1))
