"""Generate an assignment's public files from its staff files: the starter and the recording."""

from grader.authoring.recording import record
from grader.authoring.starter import starter
from grader.core.cases import RECORDING, encode_records, read_recording
from grader.core.course import Assignment
from grader.grading.reference import sources


def build(assignment: Assignment) -> None:
    (assignment.public / "starter.py").write_bytes(starter(assignment).encode())
    # Read afresh, with the new starter.
    recording = record(Assignment(assignment.public, assignment.staff))
    (assignment.public / RECORDING).write_bytes(encode_records(recording))


def is_stale(assignment: Assignment) -> bool:
    fresh = assignment.starter == starter(assignment)
    return not fresh or read_recording(assignment).sources != sources(assignment)
