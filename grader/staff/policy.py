"""The late policy: who is late by how much, and what that costs."""

import math
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

from grader.core.course import read_toml
from grader.core.errors import UserError

Percent = Annotated[float, Meta(ge=0, le=100)]


class Policy(Struct, forbid_unknown_fields=True):
    deadline: datetime
    # Applies to every time that has no offset of its own, here and in the download.
    time_zone: str
    percent_per_day: Percent
    grace_minutes: Annotated[float, Meta(ge=0, le=1e6)] = 0
    max_percent: Percent = 100
    cutoff_days: Annotated[int, Meta(ge=0)] | None = None
    # Without this, a submission that has no time gets no score until `submitted` gives it one.
    undated_on_time: bool = False
    # By student: a deadline of their own, and a time of hand-in that replaces the download's.
    extensions: dict[str, datetime] = {}
    submitted: dict[str, datetime] = {}

    def days_late(self, submitted: datetime, deadline: datetime) -> int:
        """Each 24 hours begun after the grace period is a day."""
        late = in_utc(submitted, self) - in_utc(deadline, self)
        late -= timedelta(minutes=self.grace_minutes)
        return max(0, math.ceil(late / timedelta(days=1)))

    def penalty(self, days: int, score: float, max_score: float) -> float:
        """A share of the possible points, but no more than were earned."""
        if self.cutoff_days is not None and days > self.cutoff_days:
            return score
        percent = min(days * self.percent_per_day, self.max_percent)
        return min(score, round(max_score * percent / 100, 6))


def in_utc(time: datetime, policy: Policy | None) -> datetime:
    """Times in one zone would be subtracted as the wall clock reads, even across a clock change."""
    zone = ZoneInfo(policy.time_zone) if policy else UTC
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)


def read_time(text: str) -> datetime:
    """As staff type one."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = datetime.min
    if ":" not in text or not 1970 <= time.year < 9999:
        raise UserError('Give a date and a time of day, such as "2025-03-15 08:30".')
    return time


def read_policy(path: Path) -> Policy:
    try:
        policy = read_toml(path, Policy)
    except UserError as error:
        raise UserError(
            f"{error}. A policy is TOML in UTF-8. Every date needs a time of day, "
            "and three lines like these are required:\n"
            'deadline = 2025-03-14 23:59:59\ntime_zone = "Asia/Shanghai"\npercent_per_day = 10'
        ) from None
    try:
        for time in (policy.deadline, *policy.extensions.values(), *policy.submitted.values()):
            in_utc(time, policy)
        ZoneInfo(policy.time_zone)
    except OverflowError:
        raise UserError(f"{path}: the year of {time} is out of range.") from None
    except (KeyError, ValueError, OSError):
        raise UserError(
            f'{path}: {policy.time_zone!r} is not a time zone. Use a name like "Asia/Shanghai".'
        ) from None
    return policy
