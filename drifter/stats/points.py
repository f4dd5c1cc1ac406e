"""A cycle of `watch` or a day of `history` as one point, on a scale where its error is about normal."""

import math
from collections.abc import Iterator, Sequence
from operator import mul
from statistics import fmean, variance
from typing import NamedTuple

type Clusters = Sequence[tuple[float, float]]  # such as a day's sessions, each as a total and a number of trials


class Point(NamedTuple):
    value: float
    variance: float
    plain: float  # the same in its own units


def rate_point(hits: float, trials: float, padding: float = 3 / 8) -> Point:
    """The usual padding steadies the variance of small counts. Less of it keeps a rare event apart from none."""
    angle = 2 * math.asin(math.sqrt((hits + padding) / (trials + 2 * padding)))
    return Point(angle, 1 / (trials + 0.5), hits / trials)


def _likeness(groups: Sequence[Clusters]) -> float:
    """How alike the trials of one cluster are, from 0 to 1. Clusters are compared within their group."""
    excess = room = 0.0
    for clusters in groups:
        total = sum([trials for _, trials in clusters])
        if len(clusters) > 1 and 0 < (rate := sum([hits for hits, _ in clusters]) / total) < 1:
            scatter = sum([(hits - trials * rate) ** 2 / trials for hits, trials in clusters]) / (rate * (1 - rate))
            excess += scatter - (len(clusters) - 1)
            room += total - sum([trials**2 for _, trials in clusters]) / total - (len(clusters) - 1)
    return min(1.0, max(0.0, excess / room)) if room > 0 else 0.02


def amount_point(groups: Sequence[Sequence[float]], unit: float = 1.0) -> Point:
    """The mean of logarithms over fixed groups, such as tasks. Amounts well below `unit` count as nothing."""
    logs = [[math.asinh(value / unit) for value in group] for group in groups]
    runs = sum(map(len, logs))
    within = [variance(group) for group in logs if len(group) > 1]
    spread = fmean(within) if within else 0.05
    return Point(fmean(map(fmean, logs)), spread / runs, fmean(map(fmean, groups)))


def clustered_rates(groups: Sequence[Clusters]) -> Iterator[Point]:
    """A point for each group. Trials in one cluster go together, so a large one counts for less than its size."""
    likeness = _likeness(groups)
    for clusters in groups:
        weights = [1 / (1 + (trials - 1) * likeness) for _, trials in clusters]
        hits, worth = (sum(map(mul, weights, column)) for column in zip(*clusters, strict=True))
        yield rate_point(hits, worth, padding=0.05)


def clustered_amounts(groups: Sequence[Clusters], unit: float) -> Iterator[Point]:
    """A point for each group. Each cluster counts once, and their spread is pooled over all the groups."""
    logs = [[math.asinh(total / trials / unit) for total, trials in clusters] for clusters in groups]
    means = [sum(values) / len(values) for values in logs]
    squares = sum((value - mean) ** 2 for values, mean in zip(logs, means, strict=True) for value in values)
    spread = (0.1 + squares) / (1 + sum(len(values) - 1 for values in logs))
    return (Point(mean, spread / len(values), unit * math.sinh(mean)) for values, mean in zip(logs, means, strict=True))
