"""One submission, ready to be called: loads it into a worker, and replaces a worker that died."""

import marshal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grader.core import plain
from grader.source.program import Program
from grader.worker.channel import GARBLED, Budget, Channel, Stopped, timed_out
from grader.worker.protocol import Call, Raised, Reply, Run
from grader.worker.sandbox import Sandbox

# After a function is stopped, its other cases get this long in all, and this many more stops.
SECOND_CHANCE_SECONDS = 0.2
MAX_STOPS = 3
# Errors that may leave the process or its scratch folder unfit for the next call.
EXHAUSTED = {
    "MemoryError": ("out of memory", "It ran out of memory. Look for a huge or growing array."),
    "OSError": (
        "system limit",
        "It hit a system limit: too much written to disk, or too many open files.",
    ),
}


@dataclass
class Loan:
    """Right helpers, lent to a function in place of the student's own.

    Where `answer` gives None, the student's own helper has to do, and the loan is not whole.
    """

    helpers: list[str]
    answer: Callable[[str, list[Any]], Any]
    is_whole: bool = True


class Runner:
    def __init__(
        self, sandbox: Sandbox, program: Program, seconds: float, loan: Loan | None = None
    ):
        self.program = program
        # Top-level statements that failed, by their place among the program's steps.
        self.failed_steps: dict[int, Raised | Stopped] = {}
        self._sandbox, self._seconds, self._loan = sandbox, seconds, loan
        self._channel: Channel | None = None
        self._budgets: dict[str, Budget] = {}
        self._stops: dict[str, list[Stopped]] = {}

    def close(self) -> None:
        if self._channel is not None:
            self._channel.close()

    def call(self, function: str, args: list[bytes]) -> Reply:
        """Raises `Stopped` if the call hit a limit, or the function has hit too many."""
        stops = self._stops.setdefault(function, [])
        if len(stops) >= MAX_STOPS:
            raise stops[0]
        if function not in self._budgets:
            self._budgets[function] = Budget(self._allowance(function))
        try:
            return self._converse(function, args)
        except Stopped as stop:
            stops.append(stop)
            if stop.label == timed_out().label:
                self._budgets[function] = Budget(SECOND_CHANCE_SECONDS)
            raise

    def _allowance(self, function: str) -> float:
        """A function that shares code with one that timed out is not waited for again."""

        def code(name: str) -> set[str]:
            return {name, *self.program.functions[name].uses}

        for other, stops in self._stops.items():
            if any(stop.label == timed_out().label for stop in stops) and code(other) & code(
                function
            ):
                return SECOND_CHANCE_SECONDS
        return self._seconds

    def _converse(self, function: str, args: list[bytes]) -> Reply:
        if self._channel is None or not self._channel.is_open:
            self._channel = self.load()
        budget, loan = self._budgets[function], self._loan
        reply = _exchange(self._channel, Call(function, args, loan.helpers if loan else []), budget)
        while reply.asks is not None:
            answer = Call(reply.asks, self._lend(reply))
            reply = _exchange(self._channel, answer, budget)
        return reply

    def _lend(self, reply: Reply) -> list[bytes]:
        try:
            if self._loan is None or reply.asks not in self._loan.helpers:
                raise ValueError
            args = list(plain.as_scalars(plain.decode_untrusted(reply.value)).values())
        except (ValueError, AttributeError):
            self.close()
            raise Stopped("garbled reply", GARBLED) from None
        answer = self._loan.answer(reply.asks, args)
        self._loan.is_whole &= answer is not None
        return [] if answer is None else [plain.encode(plain.as_scalars(answer))]

    def load(self) -> Channel:
        """Run the steps in a new worker. One that gets the worker stopped is left out for good."""
        stops = 0
        while True:
            channel = self._sandbox.start()
            if self._run_steps(
                channel, Budget(SECOND_CHANCE_SECONDS if stops else self._seconds / 2)
            ):
                return channel
            stops += 1
            stop = list(self.failed_steps.values())[-1]
            assert isinstance(stop, Stopped)
            if stops == MAX_STOPS:
                slow = [at for at, step in enumerate(self.program.steps) if step.computes]
                self.failed_steps |= dict.fromkeys(slow, stop)
            elif stops == 2 * MAX_STOPS:
                raise stop

    def _run_steps(self, channel: Channel, budget: Budget) -> bool:
        """Cells may be out of order, so this goes round again as long as that finds more names."""
        unresolved = len(self.program.steps) + 1
        while True:
            for index, step in enumerate(self.program.steps):
                if isinstance(self.failed_steps.get(index), Stopped):
                    continue
                self.failed_steps.pop(index, None)
                try:
                    reply = _exchange(channel, Run(marshal.dumps(step.code)), budget)
                except Stopped as stop:
                    self.failed_steps[index] = stop
                    return False
                if reply.raised:
                    self.failed_steps[index] = reply.raised
            errors = [each for each in self.failed_steps.values() if isinstance(each, Raised)]
            missing = sum(each.kind == "NameError" for each in errors)
            if not 0 < missing < unresolved:
                return True
            unresolved = missing


def _exchange(channel: Channel, request: Run | Call, budget: Budget) -> Reply:
    reply = channel.exchange(request, budget)
    if reply.raised and reply.raised.kind in EXHAUSTED:
        channel.close()
        raise Stopped(*EXHAUSTED[reply.raised.kind])
    return reply
