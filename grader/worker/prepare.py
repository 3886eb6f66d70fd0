"""Sets up the interpreter that student code will run in."""

import concurrent.futures
import contextlib
import importlib
import importlib.util
import re
import sys
import threading
import warnings
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.core import plain, values
from grader.core.numpy_releases import even_out_numpy
from grader.worker.config import WorkerConfig

# A library's first use loads more of it. Done here, no worker pays for that again. scikit-learn
# also looks for thread pools in /proc, which a confined worker cannot read.
FIRST_USE = {
    "matplotlib": "import matplotlib.pyplot as p; p.plot([0]); p.gcf().canvas.draw(); p.close()",
    "pandas": "import pandas; str(pandas.DataFrame({'a': ['b'], 'c': [1.0]}).groupby('a').sum())",
    "sklearn": """import sys, numpy, sklearn.cluster, sklearn.linear_model
table = getattr(sys.modules.get("pandas"), "DataFrame", numpy.array)
sklearn.cluster.KMeans(1, n_init=1).fit(table([[0.0], [1.0]]))
sklearn.linear_model.Ridge().fit(table([[0.0], [1.0]]), numpy.ones(2))""",
    "torch": "import torch; torch.optim.SGD([torch.ones(1, requires_grad=True)], 0.1).step()",
}


class InTurn(concurrent.futures.Executor):
    """Takes the place of a pool of threads or processes, and does each task when it is given."""

    def __init__(self, *args: Any, initializer: Any = None, initargs: Any = (), **options: Any):
        if initializer:
            initializer(*initargs)

    def submit(self, task: Any, /, *args: Any, **kwargs: Any) -> Any:
        future = concurrent.futures.Future[Any]()
        try:
            future.set_result(task(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def prepare(config: WorkerConfig) -> list[str]:
    """Do all that is the same for every submission, so that forked workers inherit it.

    Returns the paths of what stays importable besides the standard library.
    """
    warnings.simplefilter("ignore")
    specs = _load_libraries(config.preload)
    installed = [path for path in sys.path if path.endswith("-packages")]
    standard = [p for p in sys.path if p.startswith(sys.base_prefix) and p not in installed]
    installed = installed if "*" in config.imports else []
    # The current folder has the modules among the assignment's data.
    sys.path[:] = [*standard, "", *installed]
    sys.meta_path.append(SimpleNamespace(find_spec=lambda name, *args: specs.get(name)))
    # A worker has no threads, and matplotlib starts a timer when it is first imported.
    threading.Timer.start = _do_nothing  # type: ignore[method-assign]
    vars(concurrent.futures).update(ThreadPoolExecutor=InTurn, ProcessPoolExecutor=InTurn)
    sys.setrecursionlimit(5000)
    sys.breakpointhook = _do_nothing
    sys.modules["pdb"] = SimpleNamespace(set_trace=_do_nothing)  # type: ignore[assignment]
    warnings.simplefilter("ignore")
    even_out_numpy()
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
    plain.keep_freed_memory()
    # The first call of each kind maps buffers and fills caches.
    square = np.cov(np.random.default_rng(0).normal(size=(3, 200)))
    for routine in (np.linalg.eigh, np.linalg.pinv, np.linalg.qr, np.linalg.inv, np.std):
        values.decode(values.encode(routine(square)))
    places = (spec.submodule_search_locations or [spec.origin or ""] for spec in specs.values())
    return [*installed, *(path for each in places for path in each if path)]


def _load_libraries(modules: list[str]) -> dict[str, ModuleSpec]:
    before = set(sys.modules)
    for name in modules:
        module, _, member = name.partition(":")
        __import__(module, fromlist=[member] if member else [])
    packages = {"numpy", *(re.split("[.:]", name)[0] for name in modules)}
    packages -= sys.stdlib_module_names
    if packages != {"numpy"}:
        for package in sorted(packages & FIRST_USE.keys()):
            exec(FIRST_USE[package], {})
        # A library also uses what it finds installed, without requiring it.
        loaded = {name.partition(".")[0] for name in sys.modules.keys() - before}

        from grader.core.libraries import packages_needed

        packages |= loaded | packages_needed(packages)
    specs = {}
    for name in packages - sys.stdlib_module_names:
        with contextlib.suppress(ImportError, ValueError):
            if spec := importlib.util.find_spec(name):
                specs[name] = spec
    return specs


def _do_nothing(*args: Any, **kwargs: Any) -> None:
    pass
