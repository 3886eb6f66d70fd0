"""The course folders whose code this user has agreed to run, by making, installing or naming them.

The list is kept outside the folders, so nothing that a student sends can put itself on it.
"""

import contextlib
import hashlib
import json
from pathlib import Path


def remember(root: Path) -> None:
    """Where there is no home folder to write to, the course has to be named each time."""
    with contextlib.suppress(OSError, RuntimeError):
        (entry := _entry(root)).parent.mkdir(parents=True, exist_ok=True)
        entry.write_bytes(bytes(root))


def is_trusted(root: Path) -> bool:
    with contextlib.suppress(OSError, RuntimeError):
        if _entry(root).exists():
            return True
    from importlib import metadata

    origins = (
        each.read_text("direct_url.json") for each in metadata.distributions(name="eigengrade")
    )
    return any(json.loads(origin)["url"] == root.as_uri() for origin in origins if origin)


def _entry(root: Path) -> Path:
    import platformdirs

    name = hashlib.sha256(bytes(root)).hexdigest()[:32]
    return platformdirs.user_state_path("eigengrade", appauthor=False) / "courses" / name
