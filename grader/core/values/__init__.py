"""Data as bytes, exactly: for recordings, and for what crosses to and from a worker.

The bytes are MessagePack. Reading them builds only the kinds of value that this package lists,
so it runs no code of the sender's.
"""

from grader.core.values import arrays, standard  # noqa: F401
from grader.core.values.codec import NotData, Opaque, TooLarge, decode, encode

__all__ = ["NotData", "Opaque", "TooLarge", "decode", "encode"]
