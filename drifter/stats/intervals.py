"""How far two means are apart."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, variance

from msgspec import Struct


class Interval(Struct):
    before: float
    after: float
    low: float  # the 95% interval of after - before
    high: float


def difference(before: Sequence[float], after: Sequence[float]) -> Interval | None:
    """Welch's interval, which needs two values on each side."""
    if min(len(before), len(after)) < 2:
        return None
    parts = [(variance(values) / len(values), len(values) - 1) for values in (before, after)]
    spread, shift = sum(part for part, _ in parts), fmean(after) - fmean(before)
    reach = 0.0
    if spread > 1e-18:
        freedom = spread**2 / sum(part**2 / degrees for part, degrees in parts)
        reach = _student_quantile(0.975, freedom) * math.sqrt(spread)
    return Interval(fmean(before), fmean(after), shift - reach, shift + reach)


def _student_quantile(share: float, freedom: float) -> float:
    """The Cornish-Fisher series: within 1% from two degrees of freedom up."""
    z = NormalDist().inv_cdf(share)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
