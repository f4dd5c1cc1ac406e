"""False alerts and delays of `drifter watch`: simulated signals, checked after every cycle by the real detector.

Usage: watch.py [HISTORIES]

The suite is 30 tasks of 7 runs, so 210 runs a cycle, with 5 golden cycles and 10 signals. With wobble, each cycle moves
every signal by a normal amount: 0.3 in log-odds for a rate, and 10% for an amount.
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from random import Random
from statistics import median

from drifter.stats import change
from drifter.watch.compare import Trace, drifting
from drifter.watch.signals import Signal

RUNS, GOLDEN, CHANGED_AT = 210, 5, 30
RATES = {"on course": 0.9, "errors": 0.05, "refusals": 0.02, "format": 0.3, "calls list": 0.99, "calls delete": 0.002}
AMOUNTS = {"steps": 5, "words": 80, "seconds": 20, "tokens": 900}


def point(name, level, wobble, rng):
    if name in RATES:
        chance = 1 / (1 + math.exp(-math.log(level / (1 - level)) - rng.gauss(0, 0.3 * wobble)))
        return change.rate_point(sum(rng.random() < chance for _ in range(RUNS)), RUNS)
    value = math.log(level) + rng.gauss(0, 0.1 * wobble) + rng.gauss(0, 0.5 / math.sqrt(RUNS))
    return change.Point(value, 0.25 / RUNS, math.exp(value))


def first_alert(job):
    """The number of cycles after the golden ones, or after the change, at which the first alert came."""
    seed, wobble, changes = job
    rng, levels = Random(seed), RATES | AMOUNTS
    traces = []
    for name in levels:
        signal = Signal(name, None, 0.02) if name in RATES else Signal(name, None, 0.15, 0.4)
        scale = change.RATE if name in RATES else change.AMOUNT
        traces.append(Trace("", signal, signal.size, change.Series(scale), [], GOLDEN))
    for cycle in range(1 - GOLDEN, 366):
        for trace in traces:
            level = (levels | changes if cycle > CHANGED_AT else levels)[trace.signal.name]
            trace.series.add(point(trace.signal.name, level, wobble, rng))
        if cycle > (CHANGED_AT if changes else 0) and drifting(traces):
            return cycle - CHANGED_AT * bool(changes)
    return math.inf


CHANGES = {
    "half of the runs swap a tool": {"calls list": 0.5, "calls delete": 0.5},
    "a rate rises from 5% to 25%": {"errors": 0.25},
    "a rate rises from 30% to 50%": {"format": 0.5},
}


def main(histories=200):
    print("| | steady | with wobble |\n|---|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for label, changes in ({"no change: histories of 365 cycles that ever alert": {}} | CHANGES).items():
            cells = []
            for wobble in (0, 1):
                delays = list(
                    pool.map(first_alert, [(seed, wobble, changes) for seed in range(histories)], chunksize=10)
                )
                alerted = sum(map(math.isfinite, delays)) / histories
                cells.append(
                    f"median {median(delays):g} cycles, worst {max(delays):g}" if changes else f"{alerted:.1%}"
                )
            print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
