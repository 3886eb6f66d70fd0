"""Sets up the interpreter that student code will run in."""

import sys
import warnings
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.core import plain
from grader.worker.config import WorkerConfig


def prepare(config: WorkerConfig) -> None:
    """Do all that is the same for every submission, so that forked workers inherit it."""
    for package in config.imports:
        __import__(package)
    sys.path[:] = [path for path in sys.path if path.startswith(sys.base_prefix)]
    sys.path[:] = [path for path in sys.path if not path.endswith("-packages")]
    sys.setrecursionlimit(5000)
    sys.breakpointhook = _do_nothing
    sys.modules["pdb"] = SimpleNamespace(set_trace=_do_nothing)  # type: ignore[assignment]
    warnings.simplefilter("ignore")
    np.random.seed(0)
    plain.keep_freed_memory()
    # The first call of each kind maps buffers and fills caches.
    square = np.cov(np.random.default_rng(0).normal(size=(3, 200)))
    for routine in (np.linalg.eigh, np.linalg.pinv, np.linalg.qr, np.linalg.inv, np.std):
        plain.decode(plain.encode(plain.flatten(routine(square), config.reply_bytes)))


def _do_nothing(*args: Any, **kwargs: Any) -> None:
    pass
