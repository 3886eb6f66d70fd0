"""What correct methods compute on the way to a public case's answer. It gives away no code."""

import bisect
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from grader.core.digest import RTOL, Digest, digest
from grader.core.values import decode, encode
from grader.repair.slips import SLIPS, Slip


class Landmarks(msgspec.Struct, dict=True):
    """For one case. It is stored as bytes, and read only when a function gets the case wrong."""

    # Intermediate values of the correct methods.
    values: list[Any] = []
    # By the result's key and a slip's label: the digests' sizes, if a correct method makes it.
    slips: dict[str, dict[str, list[float]]] = {}
    # How many expressions the most laborious of them evaluates.
    work: int = 0

    @classmethod
    def read(cls, packed: bytes) -> "Landmarks":
        return cls(*decode(packed)) if packed else cls()

    def packed(self) -> bytes:
        return encode([self.values, self.slips, self.work])

    @cached_property
    def _sizes(self) -> list[float]:
        return sorted(digest(each).size for each in self.values)

    @cached_property
    def _slips(self) -> dict[str, tuple[list[float], list[Slip]]]:
        found = {}
        for key, by_label in self.slips.items():
            pairs = sorted(
                (size, label) for label in by_label.keys() & SLIPS for size in by_label[label]
            )
            found[key] = [size for size, _ in pairs], [SLIPS[label] for _, label in pairs]
        return found

    def place(self, value: Digest) -> int | None:
        """Which of the right values this is, apart from signs."""
        near = _near(self._sizes, value.size)
        return near.start if near and value.size else None

    def slips_behind(self, key: str, value: Digest) -> list[Slip]:
        sizes, slips = self._slips.get(key, ([], []))
        return [slips[at] for at in _near(sizes, value.size)] if value.size else []


def _near(sizes: list[float], size: float) -> range:
    if not 0 <= size < np.inf:
        return range(0)
    start = bisect.bisect_left(sizes, size * (1 - RTOL))
    return range(start, bisect.bisect_right(sizes, size * (1 + RTOL), start))
