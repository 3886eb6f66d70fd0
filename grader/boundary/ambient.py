"""The global random states, which a test seeds and a student's code draws from, or the reverse."""

import random
import sys
from typing import Any

import numpy as np

from grader.core.values import decode, encode


def _current() -> dict[str, Any]:
    _, keys, *rest = np.random.get_state()
    states = {"python": random.getstate(), "numpy": (np.asarray(keys).tobytes(), *rest)}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy().tobytes()
    return states


class RandomStates:
    def __init__(self, is_agreed: bool):
        self._agreed = _current() if is_agreed else {}

    def news(self) -> bytes:
        agreed, self._agreed = self._agreed, _current()
        changed = {name: now for name, now in self._agreed.items() if now != agreed.get(name)}
        return encode(changed) if changed else b""

    def take_in(self, news: bytes) -> None:
        if not news:
            return
        states = decode(news)
        if "python" in states:
            random.setstate(states["python"])
        if "numpy" in states:
            keys, position, *rest = states["numpy"]
            # NumPy reads at this position without checking it.
            position = min(max(int(position), 0), 624)
            state: Any = ("MT19937", np.frombuffer(keys, np.uint32), position, *rest)
            np.random.set_state(state)
        if "torch" in states and (torch := sys.modules.get("torch")):
            torch.set_rng_state(torch.frombuffer(bytearray(states["torch"][:]), dtype=torch.uint8))
        self._agreed |= states
