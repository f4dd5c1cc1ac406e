"""Evidence about two rates, as log likelihood ratios that may be looked at after every run."""

import math
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct


class Tally(Struct, frozen=True):
    hits: int = 0
    runs: int = 0

    @property
    def rate(self) -> float:
        return self.hits / self.runs if self.runs else 0.0

    def __str__(self) -> str:
        return f"{self.hits} of {self.runs}"

    def likelihood(self, rate: float) -> float:
        terms = ((self.hits, rate), (self.runs - self.hits, 1 - rate))
        return sum(times * math.log(max(chance, 1e-300)) for times, chance in terms if times)


def tally(outcomes: Sequence[bool]) -> Tally:
    return Tally(sum(outcomes), len(outcomes))


def _best_fit(before: Tally, after: Tally) -> float:
    return before.likelihood(before.rate) + after.likelihood(after.rate)


@lru_cache(maxsize=1 << 16)
def evidence_of_drop(before: Tally, after: Tally) -> float:
    """Against "the rates are equal"."""
    if not after.runs or after.rate >= before.rate:
        return 0.0
    pooled = Tally(before.hits + after.hits, before.runs + after.runs)
    return _best_fit(before, after) - pooled.likelihood(pooled.rate)


@lru_cache(maxsize=1 << 16)
def evidence_of_holding(before: Tally, after: Tally, margin: float, from_at_least: float = 0.0) -> float:
    """Against "the rate was at least so high, and fell by the margin or more"."""
    if not after.runs:
        return 0.0

    def fit(rate: float) -> float:
        return before.likelihood(rate) + after.likelihood(min(after.rate, rate - margin))

    low, high = max(margin, from_at_least), 1.0
    for _ in range(50):  # the fit is concave, so a ternary search finds its peak
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (left, high) if fit(left) < fit(right) else (low, right)
    return max(0.0, _best_fit(before, after) - fit(high))


def chance_of_at_least(hits: int, runs: int, rate: float) -> float:
    """The binomial tail, in logarithms so that many runs do not overflow."""
    ways = (math.lgamma(runs + 1) - math.lgamma(n + 1) - math.lgamma(runs - n + 1) for n in range(hits, runs + 1))
    return sum(math.exp(log + Tally(n, runs).likelihood(rate)) for n, log in enumerate(ways, hits))
