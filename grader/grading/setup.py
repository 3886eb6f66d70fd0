"""How a submission is to be graded. Light to import, so that a worker can start early."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from grader.core.course import ENGINE, Assignment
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

    def sandbox(self, reply_bytes: int = 1 << 20) -> Sandbox:
        assignment = self.assignment
        folders = [folder.parent for folder in (assignment.public, assignment.staff) if folder]
        secrets = [*self.secrets, *folders, *(folder.parent for folder in folders), ENGINE]
        config = WorkerConfig(
            assignment.settings.imports,
            self.megabytes or assignment.settings.megabytes,
            reply_bytes,
            [str(path.resolve()) for path in secrets],
            self.user,
        )
        return Sandbox(config, self.confined)


def cores() -> list[int]:
    """Those that this process may use, which in a container can be far fewer than the machine's."""
    return list(os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1))
