"""The messages between the grader and a worker. Each is a length and then MessagePack."""

import msgspec

HEADER = 4


class Run(msgspec.Struct, tag=True, array_like=True):
    """Run one top-level statement, given as marshalled code."""

    code: bytes


class Call(msgspec.Struct, tag=True, array_like=True):
    """Call a function. For each of its `borrowed` helpers, the worker asks the grader."""

    function: str
    args: list[bytes]
    borrowed: list[str] = []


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
    # By position: the arguments that the call changed, and where it left each generator.
    changed: list[int] = []
    generators: dict[int, bytes] = {}
    # Not the end of the call: `value` holds the arguments for this borrowed helper.
    asks: str | None = None


def frame(message: object) -> bytes:
    body = msgspec.msgpack.encode(message)
    return len(body).to_bytes(HEADER) + body
