"""The order of draws is free, so a simulation is tested against exact laws.

Each test sums values into a statistic that is exactly χ², and rejects it only in a tail whose
Chernoff bound is exp(−SURPRISE) = 1.9e-12. Public and hidden cases together look at fewer than 250
tails, so a correct simulation fails with a probability below 1e-9.
"""

import functools
import math
from typing import Any

import numpy as np

SURPRISE = 27


def excess(values: Any, freedom: float, limit: float = SURPRISE) -> int:
    """1 if the values are too large to be independent χ²(freedom), −1 if too small, or else 0."""
    ratio = np.mean(values) / freedom
    if not 0 < ratio < np.inf:
        return -1 if ratio <= 0 else 1
    surprise = len(values) * freedom / 2 * (ratio - 1 - math.log(ratio))
    return int(np.sign(ratio - 1)) if surprise > limit else 0


def misfit(levels: Any) -> str | None:
    """How values differ from a law, given its distribution function at each. None if they fit."""
    spread = np.abs(2 * levels - 1)
    for uniform, words in (
        (1 - levels, {1: "too large", -1: "too small"}),
        (levels, {1: "too small", -1: "too large"}),
        (1 - spread, {1: "too spread out", -1: "too alike"}),
        (spread, {1: "too alike", -1: "too spread out"}),
    ):
        if side := excess(-2 * np.log(np.maximum(uniform, 1e-300)), 2):
            return words[side]
    return None


def norm_misfit(norm_sq: Any, n: int, p: int) -> str | None:
    """With σ = 1 and a ≤ b, ‖θ‖² is χ²(a)/χ²(b − a + 1). For even a its tail is a finite sum."""
    a, b = sorted((n, p))
    share, shape = norm_sq / (1 + norm_sq), (b - a + 1) / 2
    term, tail = (1 + norm_sq) ** -shape, 0
    for j in range(a // 2):
        tail, term = tail + term, term * share * (shape + j) / (j + 1)
    return misfit(1 - tail)


def smin_misfit(smin: Any, n: int, p: int) -> str | None:
    """With a ≤ b, smin² is χ²(b) if a = 1, and χ²(2)/a if b = a + 1."""
    a, b = sorted((n, p))
    if a == 1:
        return {1: "too large", -1: "too small"}.get(excess(smin**2, b))
    return misfit(-np.expm1(-a * smin**2 / 2))


def alike(got: Any, want: Any, rtol: float = 1e-6) -> bool:
    if np.ndim(want) and np.shape(got) != np.shape(want):
        return False
    return bool((np.abs(got - want) <= rtol * np.abs(want)).all())


def is_filled(values: Any) -> Any:
    return np.isfinite(values) & (values.real > 1e-100) & np.isreal(values)


def trials_run(got: Any, key: str, trials: int) -> Any:
    """The values, less a skipped first or last trial: that costs one check, not all of them."""
    values = got.get(key)
    if trials < 3 or not isinstance(values, np.ndarray) or values.ndim != 1:
        return None
    filled = is_filled(values)
    if filled.all():
        return values if len(values) in (trials - 1, trials) else None
    if len(values) == trials and (filled[1:].all() or filled[:-1].all()):
        return values[filled]
    return None


def run(
    simulate: Any, n: int, p: int, sigma: float, trials: int, rng: np.random.Generator
) -> list[Any]:
    """`norm_sq` and `smin` of one more call, with NaN for either if it is of no use."""
    got = simulate(n, p, sigma, trials, rng)
    found = (trials_run(got, key, trials) for key in ("norm_sq", "smin"))
    return [np.full(trials, np.nan) if values is None else values for values in found]


@functools.lru_cache(8)
def look(simulate: Any, n: int, p: int, trials: int = 100) -> list[Any]:
    return run(simulate, n, p, 1.0, trials, np.random.default_rng([n, p]))
