"""One submission, ready to be called: loads it into a worker, and replaces a worker that died."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grader.core import plain
from grader.source.program import Program
from grader.worker.channel import GARBLED, Budget, Channel, Stopped, timed_out
from grader.worker.loading import MAX_STOPS, SECOND_CHANCE_SECONDS, Loader, exchange
from grader.worker.protocol import Call, Reply
from grader.worker.sandbox import Sandbox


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
        self.loader = Loader(sandbox, program, seconds)
        self._seconds, self._loan = seconds, loan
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
            self._channel = self.loader.load()
        budget, loan = self._budgets[function], self._loan
        reply = exchange(self._channel, Call(function, args, loan.helpers if loan else []), budget)
        while reply.asks is not None:
            answer = Call(reply.asks, self._lend(reply))
            reply = exchange(self._channel, answer, budget)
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
