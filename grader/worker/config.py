"""What the grader tells the process that starts workers."""

import msgspec


class WorkerConfig(msgspec.Struct, frozen=True):
    """What a worker may use. `secrets` stay unreadable even inside a folder that it may read."""

    # The packages that student code may import. "*" is any that is installed.
    imports: list[str]
    megabytes: int
    secrets: list[str] = []
    # Without confinement: the account that a worker started by root changes to.
    user: str | None = None
    # Modules to load once for all workers. `a:b` is `from a import b`.
    preload: list[str] = []
    # Where the assignment's data came from, since a test may pass its full path.
    data: list[str] = []
