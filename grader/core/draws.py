"""Random generators as arguments, made repeatable across NumPy versions and methods."""

from typing import Any

import numpy as np

TAPE_LENGTH = 256


class Draws(np.random.Generator):
    """A generator whose normal draws can be replayed from a tape, or fill matrices by columns.

    The tape keeps recorded answers valid if NumPy changes its streams. Filling by columns gives
    what a student gets who draws a matrix the other way round and transposes it.
    """

    def __init__(self, bits: np.random.BitGenerator, tape: Any = (), by_columns: bool = False):
        super().__init__(bits)
        self.tape = np.asarray(tape, dtype=float)
        self.by_columns = by_columns

    def standard_normal(self, size: Any = None, *args: Any, **kwargs: Any) -> Any:
        draws = np.asarray(super().standard_normal(size, *args, **kwargs))
        replayed, self.tape = self.tape[: draws.size], self.tape[draws.size :]
        draws.flat[: replayed.size] = replayed
        return (draws.reshape(draws.shape[::-1]).T if self.by_columns else draws)[()]

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        shape = np.broadcast(loc, scale).shape if size is None else size
        return loc + scale * self.standard_normal(shape)


def save(rng: np.random.Generator) -> bytes:
    """The state, then the tape if it has one."""
    state = rng.bit_generator.state["state"]
    tape = rng.tape.astype("<f8").tobytes() if isinstance(rng, Draws) else b""
    return int.to_bytes(state["state"], 16) + int.to_bytes(state["inc"], 16) + tape


def restore(saved: bytes) -> np.random.Generator:
    """A plain generator, unless this NumPy would draw other numbers than the tape holds."""
    tape = np.frombuffer(saved[32:], "<f8")
    if tape.size and not np.array_equal(restore(saved[:32]).standard_normal(tape.size), tape):
        return Draws(restore(saved[:32]).bit_generator, tape)
    state, increment = int.from_bytes(saved[:16]), int.from_bytes(saved[16:32])
    bits = np.random.PCG64(state)
    bits.state = {**bits.state, "state": {"state": state, "inc": increment}}
    return np.random.Generator(bits)


def taped(rng: np.random.Generator) -> Draws:
    """The same generator, carrying its first draws."""
    return Draws(rng.bit_generator, restore(save(rng)).standard_normal(TAPE_LENGTH))
