"""Times of hand-in, as each system writes them. One with no zone is read in the policy's."""

import contextlib
import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

CLOCK = re.compile(
    r"(?P<day>.*?)[\s,]*(?P<before>[上下]午|午[前後]|오[전후])?\s*(?<!\d)"
    r"(?P<hour>\d?\d)[_:.h时時]?(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r"\s*(?:(?P<after>[AaPp])\.?\s?[Mm]\.?|[^\W\d]*)"
)


def lms_time(text: str) -> datetime:
    """`2024-12-05-11-49-00`, `Dec 5, 2024 1149 AM` or `Freitag, 14. März 2025, 20:52`."""
    if re.fullmatch(r"[\d-]+", text):
        return datetime.strptime(text, "%Y-%m-%d-%H-%M-%S")
    clock = CLOCK.fullmatch(text.strip())
    if clock is None or (day := _day(clock["day"])) is None:
        raise ValueError("not a date and a time")
    hour = int(clock["hour"])
    if half := clock["after"] or clock["before"]:
        hour = hour % 12 + 12 * (half in ("P", "p", "下午", "午後", "오후"))
    return day.replace(hour=hour, minute=int(clock["minute"]), second=int(clock["second"] or 0))


@cache
def _day(text: str) -> datetime | None:
    import dateparser

    if re.search(r"(?<![\d./-])\d\d?[./-]\d\d?[./-]\d", text):
        return None  # The day and the month cannot be told apart.
    return dateparser.parse(text, settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})


def stamped_time(text: str, zone: tzinfo) -> datetime:
    """nbgrader's or Gradescope's. A name such as CST has several meanings, so it must be `zone`'s."""
    match = re.fullmatch(r"(\d{4}-\d\d-\d\d[ T][\d:.]+)\s*([+-][\d:]+)?\s*([\w/-]*)", text.strip())
    if match is None:
        raise ValueError("not a date and a time")
    time = datetime.fromisoformat(match[1] + (match[2] or ""))
    if time.tzinfo or match[3] in ("", "Z", "UTC", "GMT"):
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    if "/" in match[3]:
        with contextlib.suppress(ZoneInfoNotFoundError, OSError):
            return time.replace(tzinfo=ZoneInfo(match[3])).astimezone(UTC)
    for fold in (0, 1):
        if (local := time.replace(tzinfo=zone, fold=fold)).tzname() == match[3]:
            return local.astimezone(UTC)
    raise ValueError(f"{match[3]} is not the course's time zone")
