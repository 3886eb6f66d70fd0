"""Runs variants of the student's functions in place of their own, with the work counted.

The grader compiles many variants into one copy of the code. `__variant__` chooses among them, and
the copy reports to `__note__` and `__see__`. Nothing here knows a right answer.
"""

import contextlib
import itertools
import marshal
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from grader.core.digest import Digest, digest
from grader.worker.copies import Arguments
from grader.worker.protocol import Install, Report, Select, Try

# A variable may not grow past this many entries, or a whole number past this many bits.
MAX_SIZE, MAX_BITS = 1 << 22, 1 << 16
ENTRIES_PER_STEP = 200
# One use of these libraries' objects takes about as long as this many plain evaluations.
HEAVY, HEAVY_EVALUATIONS = ("pandas", "scipy", "sklearn", "torch"), 150
# LAPACK can loop for ever on infinity or NaN, which a wrong variant easily makes.
UNSAFE = ("lstsq", "svd", "pinv", "matrix_rank")


class OutOfSteps(BaseException):
    pass


class Variants:
    def __init__(self, names: dict[str, Any]):
        self._names = names
        # The names as the student's code left them, and as each installation starts from them.
        self._unprepared: dict[str, Any] = {}
        self._own_names: dict[str, Any] | None = None
        self._own_code: dict[FunctionType, CodeType] = {}
        self._own_routines: dict[str, Any] = {}
        self._caches: list[Any] = []
        self._assignments: CodeType | None = None
        self._reset(0)

    def _reset(self, max_steps: int) -> None:
        self._steps = self._evaluations = 0
        self._max_steps, self._last_line = max_steps, -1
        self._held: dict[int, tuple[Any, ...]] = {}
        self._seen: dict[int, dict[int | str, Digest]] = {}

    def _install(self, request: Install) -> None:
        self._restore_code()
        if self._own_names is None:
            self._prepare()
        else:
            self._names.update(self._own_names)
        definitions = marshal.loads(request.definitions)
        bodies = {each.co_qualname: each for each in _bodies(definitions)}
        for function in self._own_code:
            own, new = function.__code__, bodies.get(function.__code__.co_qualname)
            if new and new.co_freevars == own.co_freevars:
                function.__code__ = new
        self._assignments = marshal.loads(request.assignments)
        self._names["__variant__"] = 0

    def _prepare(self) -> None:
        self._unprepared = dict(self._names)
        found = self._functions(list(self._names.values()), 3)
        self._own_code = {each: each.__code__ for each in found if each.__globals__ is self._names}
        self._names.update(__note__=self._note, __see__=self.see)
        self._names.setdefault("np", np)
        for name in UNSAFE:
            self._own_routines[name] = routine = getattr(np.linalg, name)
            setattr(np.linalg, name, guarded := partial(_on_finite_input, routine))
            if self._names.get(name) is routine:
                self._names[name] = guarded
        self._own_names = dict(self._names)

    def _restore_code(self) -> None:
        for function, code in self._own_code.items():
            function.__code__ = code

    def close(self) -> None:
        self._restore_code()
        if self._own_names is not None:
            vars(np.linalg).update(self._own_routines)
            self._names.clear()
            self._names.update(self._unprepared)
        self._forget()
        self._own_names, self._own_code, self._caches = None, {}, []

    def _forget(self) -> None:
        for cache in self._caches:
            cache.cache_clear()

    def _functions(self, values: list[Any], depth: int) -> Iterator[FunctionType]:
        """Also those in the student's classes, and behind decorators."""
        for value in values if depth else ():
            inside: list[Any] = []
            if isinstance(value, FunctionType):
                yield value
                if value.__closure__:
                    with contextlib.suppress(ValueError):
                        inside = [cell.cell_contents for cell in value.__closure__]
            elif isinstance(value, type) and value.__module__ == self._names.get("__name__"):
                inside = list(vars(value).values())
            elif isinstance(value, property):
                inside = [value.fget]
            elif isinstance(value, staticmethod | classmethod):
                inside = [value.__func__]
            elif type(value).__name__ == "_lru_cache_wrapper":
                self._caches.append(value)
                inside = [value.__wrapped__]
            yield from self._functions(inside, depth - 1)

    def _select(self, variant: int, max_steps: int) -> None:
        self._reset(max_steps)
        self._forget()
        self._names["__variant__"] = variant
        if self._assignments is not None:
            exec(self._assignments, self._names)

    def _report(self) -> Report:
        held = [digest(value, True) for values in self._held.values() for value in values]
        return Report(self._steps, held, self._seen, self._evaluations, last_line=self._last_line)

    def handle(self, request: Install | Try | Select) -> list[Report]:
        if isinstance(request, Try):
            if request.code:
                self._install(request.code)
            return self._run(request)
        if isinstance(request, Install):
            self._install(request)
            return []
        reports = [self._report()]
        if request.variant is None:
            self.close()
        else:
            with contextlib.suppress(Exception, OutOfSteps):
                self._select(request.variant, request.max_steps)
        return reports

    def _run(self, request: Try) -> list[Report]:
        reports, calls = [], [Arguments(each) for each in request.calls]
        with np.errstate(all="ignore"):
            for variant, call in itertools.product(request.variants, calls):
                result, args = None, call.fresh()
                with contextlib.suppress(BaseException):
                    self._select(variant, request.max_steps)
                    result = digest(self._names[request.function](*args))
                reports.append(report := self._report())
                report.result = result
                report.changed_arguments = result is not None and call.differ(args)
        return reports

    def _note(self, line: int, *values: Any) -> None:
        """Called on entering a function or a loop's body, and after an assignment."""
        self._steps += 1
        for value in values:
            if type(value) is np.ndarray:
                size = value.size
            elif type(value) is int:
                size = value.bit_length() * (MAX_SIZE // MAX_BITS) if abs(value) >> 64 else 0
            else:
                size = len(value) if type(value) in (list, str, tuple) else 0
            self._steps += size // ENTRIES_PER_STEP if size < MAX_SIZE else self._max_steps
        if self._steps > self._max_steps:
            raise OutOfSteps
        self._held[line] = values

    def see(self, line: int, key: int | str, value: Any) -> Any:
        if type(value) is np.ndarray:
            self._evaluations += value.size // ENTRIES_PER_STEP
        elif str(type(value).__module__).startswith(HEAVY):
            self._evaluations += HEAVY_EVALUATIONS
        self._evaluations += 1
        self._last_line = line
        if key not in (seen := self._seen.setdefault(line, {})):
            seen[key] = digest(value)
        return value


def _on_finite_input(routine: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if not all(np.isfinite(each).all() for each in args[:2] if each is not None):
        raise np.linalg.LinAlgError
    return routine(*args, **kwargs)


def _bodies(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType) and not each.co_name.startswith("<"):
            yield each
            yield from _bodies(each)
