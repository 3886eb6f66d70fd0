"""Sets up the interpreter that student code will run in."""

import contextlib
import importlib
import importlib.util
import sys
import warnings
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.core import plain
from grader.worker.config import WorkerConfig

# What a library loads slowly on first use. Each worker would pay for that again.
LOADED_LATE = {
    "matplotlib": ["matplotlib.pyplot", "matplotlib.backends.backend_agg"],
    "pandas": ["pandas.io.formats.format", "pandas.io.formats.string"],
    "torch": ["torch._dynamo", "torch.fx.experimental.symbolic_shapes", "torch.profiler"],
}


def prepare(config: WorkerConfig) -> list[ModuleSpec]:
    """Do all that is the same for every submission, so that forked workers inherit it.

    Returns the packages that stay importable besides the standard library.
    """
    warnings.simplefilter("ignore")
    specs = _load_libraries(config)
    sys.path[:] = [path for path in sys.path if path.startswith(sys.base_prefix)]
    sys.path[:] = [path for path in sys.path if not path.endswith("-packages")]
    sys.meta_path.append(SimpleNamespace(find_spec=lambda name, *args: specs.get(name)))
    sys.setrecursionlimit(5000)
    sys.breakpointhook = _do_nothing
    sys.modules["pdb"] = SimpleNamespace(set_trace=_do_nothing)  # type: ignore[assignment]
    warnings.simplefilter("ignore")
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
    plain.keep_freed_memory()
    # The first call of each kind maps buffers and fills caches.
    square = np.cov(np.random.default_rng(0).normal(size=(3, 200)))
    for routine in (np.linalg.eigh, np.linalg.pinv, np.linalg.qr, np.linalg.inv, np.std):
        plain.decode(plain.encode(plain.flatten(routine(square), config.reply_bytes)))
    return list(specs.values())


def _load_libraries(config: WorkerConfig) -> dict[str, ModuleSpec]:
    before = set(sys.modules)
    for name in (*config.imports, *config.preload):
        module, _, member = name.partition(":")
        __import__(module, fromlist=[member] if member else [])
    packages = {"numpy", *config.imports} - sys.stdlib_module_names
    if packages != {"numpy"}:
        for name in (name for package in config.imports for name in LOADED_LATE.get(package, [])):
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
        # A library also uses what it finds installed, without requiring it.
        packages |= {name.partition(".")[0] for name in sys.modules.keys() - before}

        from grader.core.libraries import packages_needed

        packages |= packages_needed(config.imports)
    specs = {}
    for name in packages - sys.stdlib_module_names:
        with contextlib.suppress(ImportError, ValueError):
            if spec := importlib.util.find_spec(name):
                specs[name] = spec
    return specs


def _do_nothing(*args: Any, **kwargs: Any) -> None:
    pass
