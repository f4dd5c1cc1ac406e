"""Has a share of good runs fallen? Evidence that may be looked at after every cycle, for ever.

change.py takes a cycle's error to be about normal, which wastes most of what ten runs near 100% can tell. Here the
counts keep their exact binomial likelihood, on a grid of rates. The evidence is again a Bayes factor: for "a fall at
some onset" over "one rate throughout", with the rate and a wobble of whole cycles averaged out.
"""

import math
from functools import lru_cache
from itertools import accumulate
from operator import add, sub

from drifter.stats.change import LENGTHS, Shift, log_sum

_LOG_ODDS = [step / 2 for step in range(-7, 13)]  # from 3% to 99.8%, equally likely beforehand
_WOBBLES = (0.0, 0.5)  # standard deviations of a cycle's log-odds
# Gauss-Hermite points and weights, which average over a normal wobble.
_NORMAL = ((0.0, 2 / 3), (math.sqrt(3), 1 / 6), (-math.sqrt(3), 1 / 6))
_PATIENCE = 2  # half of the prior weight lies on this many first onsets. A later one has a longer past to stand on

type Grid = list[float]  # a log likelihood for each rate


@lru_cache(maxsize=4096)
def _likelihoods(hits: float, runs: float, wobble: float) -> Grid:
    def at(log_odds: float) -> float:
        return hits * log_odds - runs * math.log1p(math.exp(log_odds))

    return [
        log_sum([at(centre + wobble * point) + math.log(share) for point, share in _NORMAL]) for centre in _LOG_ODDS
    ]


class Falls:
    """Keeps running sums, so that a look takes the same time however long the series is."""

    def __init__(self) -> None:
        self._hits, self._runs = [0.0], [0.0]
        self._sums: dict[float, list[Grid]] = {wobble: [[0.0] * len(_LOG_ODDS)] for wobble in _WOBBLES}

    def add(self, hits: float, runs: float) -> None:
        self._hits.append(self._hits[-1] + hits)
        self._runs.append(self._runs[-1] + runs)
        for wobble, sums in self._sums.items():
            sums.append(list(map(add, sums[-1], _likelihoods(hits, runs, wobble))))

    def _rate(self, start: int, stop: int) -> float:
        return (self._hits[stop] - self._hits[start]) / (self._runs[stop] - self._runs[start])

    def fall(self, first: int) -> Shift | None:
        """The likeliest one that begins at cycle `first` or later, counting from 0. None if the rate has not fallen."""
        end = len(self._hits) - 1
        onsets = {max(first, end - length) for length in LENGTHS} if 0 < first < end else set()
        factors = {
            onset: self._factor(onset) for onset in sorted(onsets) if self._rate(onset, end) < self._rate(0, onset)
        }
        if not factors:
            return None
        evidence = log_sum([factor + math.log(_prior(onset - first)) for onset, factor in factors.items()])
        onset = max(factors, key=factors.__getitem__)
        return Shift(evidence, onset, self._rate(0, onset), self._rate(onset, end))

    def _factor(self, onset: int) -> float:
        steady, fallen = list[float](), list[float]()
        for sums in self._sums.values():
            before, after = sums[onset], list(map(sub, sums[-1], sums[onset]))
            top = max(after)
            totals = list(accumulate(math.exp(value - top) for value in after))
            # From each rate, a fall goes to any of those below it.
            below = [top + math.log(max(totals[index - 1], 1e-300) / index) for index in range(1, len(after))]
            fallen += map(add, before[1:], below)
            steady += sums[-1]
        return log_sum(fallen) - log_sum(steady)


def _prior(delay: int) -> float:
    return _PATIENCE / (_PATIENCE + delay) / (_PATIENCE + delay + 1)
