"""The messages between the grader and a worker. Each is a length and then MessagePack."""

import msgspec

from grader.boundary.peer import Turn
from grader.boundary.table import MAX_BYTES

HEADER = 4


class Batch(msgspec.Struct, tag=True, array_like=True):
    """Make these calls in order, or only the first few if they are slow or their results large."""

    calls: list["Call"]


class Run(msgspec.Struct, tag=True, array_like=True):
    """Run one top-level statement, given as marshalled code."""

    code: bytes


class Call(msgspec.Struct, tag=True, array_like=True):
    """Call a function on copies of encoded arguments, for a copy of its result."""

    function: str
    args: list[bytes]
    max_bytes: int = MAX_BYTES


Request = Batch | Run | Call | Turn


class Raised(msgspec.Struct, array_like=True):
    kind: str
    text: str
    # The deepest line of the submission, and the name or module that was not found.
    line: int | None = None
    name: str | None = None


class Reply(msgspec.Struct, array_like=True):
    """Anything in here may be a lie: the student's code could have written it."""

    value: bytes = b"\xc0"
    raised: Raised | None = None
    printed: str = ""
    # For a `Batch`: the reply to each call that was made.
    replies: list["Reply"] = []
    # By position: the arguments that a `Call` changed, and each generator, or b"" if it is unused.
    changed: list[int] = []
    generators: dict[int, bytes] = {}
    # The answer to a `Turn`, or a request of the worker's in the midst of any other.
    turn: Turn | None = None
    stderr: str = ""
    # Why the worker cannot go on: a value was past a limit.
    broken: str | None = None


def frame(message: object) -> bytearray:
    data = bytearray(HEADER)
    _encoder.encode_into(message, data, HEADER)
    data[:HEADER] = (len(data) - HEADER).to_bytes(HEADER)
    return data


_encoder = msgspec.msgpack.Encoder()
