"""Has the level of a series changed? Evidence that may be looked at after every point, for ever.

A point is a whole cycle or day. It varies by sampling, and by a wobble of unknown size that moves all of it together.
The evidence is a Bayes factor for "a shift at some onset" over "no shift", with the wobble averaged out.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from drifter.stats.points import Point

_PATIENCE = 100  # half of the prior weight lies on this many first onsets
LENGTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384)


class Scale(NamedTuple):
    wobbles: tuple[float, ...]  # standard deviations, equally likely beforehand
    shift: float  # the standard deviation of a real change


RATE = Scale((0.0, 0.05, 0.1, 0.2, 0.35), 0.8)
AMOUNT = Scale((0.01, 0.04, 0.1, 0.2, 0.45), 0.8)


class Shift(NamedTuple):
    evidence: float  # its logarithm
    onset: int
    before: float  # in plain units
    after: float


class Series:
    """Keeps running sums, so that any two stretches are compared in constant time."""

    def __init__(self, scale: Scale, points: Sequence[Point] = ()) -> None:
        self.scale = scale
        self.points: list[Point] = []
        self._sums = [[(0.0, 0.0, 0.0, 0.0)] for _ in scale.wobbles]
        for point in points:
            self.add(point)

    def add(self, point: Point) -> None:
        self.points.append(point)
        centred = point.value - self.points[0].value
        for wobble, sums in zip(self.scale.wobbles, self._sums, strict=True):
            weight = 1 / (point.variance + wobble**2)
            total, first, second, logs = sums[-1]
            sums.append(
                (total + weight, first + weight * centred, second + weight * centred**2, logs + math.log(weight))
            )

    def _factor(self, before: range, onset: int) -> float:
        """The log Bayes factor for a shift between `before` and the points from `onset` on."""
        nulls, shifts = [], []
        for sums in self._sums:
            start, stop, begin, end = sums[before.start], sums[before.stop], sums[onset], sums[-1]
            w1, w2 = stop[0] - start[0], end[0] - begin[0]
            s1, s2 = stop[1] - start[1], end[1] - begin[1]
            squares, logs = stop[2] - start[2] + end[2] - begin[2], stop[3] - start[3] + end[3] - begin[3]
            null = (logs - squares + (s1 + s2) ** 2 / (w1 + w2) - math.log(w1 + w2)) / 2
            error, gap = 1 / w1 + 1 / w2, s2 / w2 - s1 / w1
            wider = error + self.scale.shift**2
            nulls.append(null)
            shifts.append(null + (math.log(error / wider) + gap**2 * (1 / error - 1 / wider)) / 2)
        return log_sum(shifts) - log_sum(nulls)

    def against_first(self, count: int) -> Shift | None:
        """The latest points against the first `count`, which never move: this finds slow drift too."""
        end = len(self.points)
        onsets = {max(count, end - length) for length in LENGTHS} if 0 < count < end else set()
        return self._best({onset: range(count) for onset in onsets}, count)

    def against_recent(self, first: int, memory: int = 60, longest: int = 12) -> Shift | None:
        """The last few points, from `first` at the earliest, against the `memory` before them."""
        end = len(self.points)
        onsets = range(max(first, end - longest, 1), end)
        return self._best({onset: range(max(0, onset - memory), onset) for onset in onsets}, first)

    def _best(self, splits: dict[int, range], first: int) -> Shift | None:
        if not splits:
            return None
        factors = {onset: self._factor(before, onset) for onset, before in sorted(splits.items())}
        priors = {onset: _PATIENCE / (_PATIENCE + onset - first) / (_PATIENCE + onset - first + 1) for onset in factors}
        onset = max(factors, key=factors.__getitem__)
        evidence = log_sum([factors[factor] + math.log(priors[factor]) for factor in factors])
        return Shift(evidence, onset, self.level(splits[onset]), self.level(range(onset, len(self.points))))

    def level(self, stretch: range) -> float:
        return fmean([self.points[index].plain for index in stretch])

    def onset_after(self, first: int) -> int:
        """The likeliest point at which the series left the level that it had before."""
        return max(range(first, len(self.points)), key=lambda onset: self._factor(range(onset), onset))


def log_sum(logs: list[float]) -> float:
    top = max(logs)
    return top + math.log(sum([math.exp(value - top) for value in logs]))


def discoveries(evidence: Sequence[float], alpha: float = 0.05) -> set[int]:
    """The e-BH procedure: of those that it picks, at most `alpha` are false on average, however they are related."""
    ranked = sorted(range(len(evidence)), key=lambda index: -evidence[index])
    passing = (
        rank for rank, index in enumerate(ranked, 1) if evidence[index] >= math.log(len(ranked) / (alpha * rank))
    )
    return set(ranked[: max(passing, default=0)])
