"""What the name of a file or a folder in a download says about whose it is."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from grader.core.errors import UserError

# A Chinese name ends where "homework", "experiment" or "the nth" begins.
PERSON = r"(?P<name>(?:(?!作业|实验|第.次)[\u3400-\u9fff·]){2,})"
NUMBER = r"(?P<student>[A-Za-z]{0,3}[0-9]{5,}[A-Za-z]?)(?![0-9A-Za-z])"
DATE = r"(?:(?! - ).)*\d{4}(?:(?! - ).)*\d(?:\s?[AaPp]\.?[Mm]\.?)?"
ATTACHMENT = r"(?P<upload>[1-9]\d{2,19})_(?P<file>.+)"

FORMS = [
    ("Moodle", r"(?P<name>.*?)_(?P<student>\d+)_assignsubmission_[a-z]+(?:_(?P<file>.*))?"),
    ("Blackboard", r"(?P<student>.+?_.+?)_attempt_(?P<when>\d{4}(-\d\d){5})(_(?P<file>.+)|\.txt)?"),
    ("Brightspace", rf"(?P<student>\d+)-\d+ - (?P<name>.+?) ?- (?P<when>{DATE})( - (?P<file>.+))?"),
    ("Canvas", rf"(?P<late>LATE_)?anon_(?P<student>[0-9A-Za-z]+)_{ATTACHMENT}"),
    ("Canvas", rf"(?P<name>\D*?)_(?P<late>LATE_|late_)?(?P<student>[1-9]\d+)_{ATTACHMENT}"),
    (None, rf"{NUMBER}[-_+\s]*{PERSON}.*"),
    (None, rf"{PERSON}[-_+\s]*{NUMBER}.*"),
]


@dataclass(frozen=True, slots=True)
class Label:
    """`system` names the LMS, `file` is the student's own name for the file, `when` is unparsed."""

    student: str
    name: str | None = None
    system: str | None = None
    file: str | None = None
    when: str | None = None
    upload: int = 0
    late: bool = False


def recognise(text: str) -> Label | None:
    """Read a name that an LMS wrote, or a student number with a Chinese name."""
    for system, form in FORMS:
        if match := re.fullmatch(form, text):
            part = match.groupdict().get
            upload, late = int(part("upload") or 0), bool(part("late"))
            name = part("name") or None
            return Label(match["student"], name, system, part("file"), part("when"), upload, late)
    return None


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise UserError(f"--pattern {pattern} is not a regular expression: {error}.") from None
    if "student" not in compiled.groupindex and compiled.groups != 1:
        raise UserError(r"--pattern must mark the student's id, as in hw1_(?P<student>\w+).")
    return compiled


def lms_time(when: str, zone: tzinfo) -> datetime:
    """Blackboard's `2024-12-05-11-49-00` or Brightspace's `Dec 5, 2024 1149 AM`."""
    from dateutil.parser import parse

    if re.fullmatch(r"[\d-]+", when):
        return datetime.strptime(when, "%Y-%m-%d-%H-%M-%S").replace(tzinfo=zone)
    if not re.search(r"[A-Za-z]{3}|^\d{4}", when):
        raise ValueError("day and month cannot be told apart")
    clock = re.sub(r"\s(\d?\d)[_:]?(\d\d)\s?(\D*)$", r" \1:\2 \3", when)
    return parse(clock, ignoretz=True).replace(tzinfo=zone)


def nbgrader_time(text: str, zone: tzinfo) -> datetime:
    """A `timestamp.txt`. A name such as CST has several meanings, so it must be `zone`'s."""
    match = re.fullmatch(r"(\d{4}-\d\d-\d\d[ T][\d:.]+)\s*([+-][\d:]+)?\s*(\w*)", text.strip())
    if match is None:
        raise ValueError("not a date and a time")
    time = datetime.fromisoformat(match[1] + (match[2] or ""))
    if time.tzinfo or match[3] in ("", "Z", "UTC", "GMT"):
        return time.replace(tzinfo=time.tzinfo or UTC)
    for fold in (0, 1):
        if (local := time.replace(tzinfo=zone, fold=fold)).tzname() == match[3]:
            return local
    raise ValueError(f"{match[3]} is not the course's time zone")
