"""Starts a worker and runs a submission's top-level statements in it."""

import marshal

from grader.source.program import Program
from grader.worker.channel import Budget, Channel, Stopped
from grader.worker.protocol import Raised, Reply, Run
from grader.worker.sandbox import Sandbox

# After code is stopped, the rest of it gets this long in all, and this many more stops.
SECOND_CHANCE_SECONDS = 0.2
MAX_STOPS = 3
# Errors that may leave the process or its scratch folder unfit for the next request.
EXHAUSTED = {
    "MemoryError": ("out of memory", "It ran out of memory. Look for a huge or growing array."),
    "OSError": (
        "system limit",
        "It hit a system limit: too much written to disk, or too many open files.",
    ),
}


class Loader:
    def __init__(self, sandbox: Sandbox, program: Program, seconds: float):
        self.program = program
        # Top-level statements that failed, by their place among the program's steps.
        self.failed_steps: dict[int, Raised | Stopped] = {}
        self._sandbox, self._seconds = sandbox, seconds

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
                    reply = exchange(channel, Run(marshal.dumps(step.code)), budget)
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


def exchange(channel: Channel, request: object, budget: Budget) -> Reply:
    reply = channel.exchange(request, budget)
    if reply.raised and reply.raised.kind in EXHAUSTED:
        channel.close()
        raise Stopped(*EXHAUSTED[reply.raised.kind])
    return reply
