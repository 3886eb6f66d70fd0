"""A worker's scratch folder."""

import os

MAX_BYTES = 16 << 20
MAX_FILES = 100


def is_too_full(folder: str) -> bool:
    files = size = 0
    with os.scandir(folder) as entries:
        for entry in entries:
            files += 1
            try:
                size += entry.stat(follow_symlinks=False).st_size
            except FileNotFoundError:
                continue
            if files > MAX_FILES or size > MAX_BYTES:
                return True
    return False
