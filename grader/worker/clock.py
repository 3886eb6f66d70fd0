"""The time that one function has, over many calls."""

from grader.worker.channel import Budget, Stopped, timed_out
from grader.worker.loading import MAX_STOPS, SECOND_CHANCE_SECONDS


class Clock:
    """Once the function has timed out, it is no longer waited for. After many stops it is not called."""

    def __init__(self, seconds: float, max_stops: int = MAX_STOPS + 1):
        self.stops: list[Stopped] = []
        self._max_stops = max_stops
        self._grant(seconds)

    @property
    def has_timed_out(self) -> bool:
        return any(stop.label == timed_out().label for stop in self.stops)

    @property
    def share(self) -> float:
        """The part of its latest allowance that it has used."""
        return 1 - self.budget.seconds / self._seconds

    def renew(self, seconds: float, in_full: bool = False) -> None:
        """`in_full` is for a limit that a test has set itself, which stands for a few stops."""
        is_cut = self.has_timed_out and not (in_full and len(self.stops) < MAX_STOPS)
        self._grant(max(SECOND_CHANCE_SECONDS, seconds / 10) if is_cut else seconds)

    def check(self) -> None:
        if len(self.stops) >= self._max_stops:
            raise self.stops[0]

    def note(self, stop: Stopped) -> None:
        self.stops.append(stop)
        if stop.label == timed_out().label:
            self._grant(SECOND_CHANCE_SECONDS)

    def _grant(self, seconds: float) -> None:
        self._seconds = min(seconds, 1e6)
        self.budget = Budget(self._seconds)
