"""False alerts and delays of `drifter watch`: simulated signals, checked after every cycle by the real detector.

Usage: watch.py [HISTORIES]

The suite is 30 tasks of 7 runs, so 210 runs a cycle, with 5 golden cycles and 10 signals. With wobble, each cycle moves
every signal by a normal amount: 0.3 in log-odds for a rate, and 10% for an amount.
"""

import json
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from random import Random
from statistics import median

from common import DRIFTER, cost, peer, scratch, table

from drifter.stats import change
from drifter.stats.falls import Falls
from drifter.stats.points import rate_point
from drifter.stats.sequential import Tally
from drifter.watch import jobs
from drifter.watch.signals import Signal
from drifter.watch.traces import Trace, drifting

RUNS, GOLDEN, CHANGED_AT = 210, 5, 30
RATES = {"on course": 0.9, "errors": 0.05, "refusals": 0.02, "format": 0.3, "calls list": 0.99, "calls delete": 0.002}
AMOUNTS = {"steps": 5, "words": 80, "seconds": 20, "tokens": 900}


def point(name, level, wobble, rng):
    if name in RATES:
        chance = 1 / (1 + math.exp(-math.log(level / (1 - level)) - rng.gauss(0, 0.3 * wobble)))
        return rate_point(sum(rng.random() < chance for _ in range(RUNS)), RUNS)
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


def small_suite(job):
    """Five tasks of ten runs, with four golden cycles. The first task changes right after them, if at all."""
    seed, wobble, usual, changed = job
    rng = Random(seed)
    series, tallies = [Falls() for _ in range(5)], [[] for _ in range(5)]
    for cycle in range(-3, 366):
        moved = rng.gauss(0, 0.3 * wobble)
        for task in range(5):
            rate = changed if changed and cycle > 0 and task == 0 else usual
            chance = 1 / (1 + (1 - rate) / rate * math.exp(moved))
            tallies[task].append(Tally(sum(rng.random() < chance for _ in range(10)), 10))
            series[task].add(tallies[task][-1].hits, 10)
        found = [jobs.TaskSeries("", [], tallies[task], 4, series[task].fall(4)) for task in range(5)]
        if jobs.fallen(found, 0.05):
            return cycle
    return math.inf


def small_suite_table(pool, histories):
    def delays(*case):
        return list(pool.map(small_suite, [(seed, *case) for seed in range(histories)], chunksize=10))

    rows = []
    for usual in (0.98, 0.9, 0.7):
        shares = [sum(map(math.isfinite, delays(wobble, usual, None))) / histories for wobble in (0, 1)]
        rows.append([f"no change at {usual:.0%}: histories of 365 cycles that alert", *(f"{x:.1%}" for x in shares)])
    for usual, changed, within in ((1, 0.5, 3), (1, 0.7, 7), (0.9, 0.5, 7)):
        found = [delays(wobble, usual, changed) for wobble in (0, 1)]
        cells = [
            f"median {median(one):g}, {sum(n <= within for n in one) / histories:.0%} by {within}" for one in found
        ]
        rows.append([f"cycles until a fall from {usual:.0%} to {changed:.0%} alerts", *cells])
    table(["five tasks", "steady", "with wobble"], rows)


def check_cost():
    """Each tool checks 40 cycles of 210 runs."""
    rng = Random(0)
    with scratch() as folder:
        for name, cycles in (("golden", range(GOLDEN)), ("later", range(GOLDEN, 40))):
            runs = (logged_run(cycle, number, rng) for cycle in cycles for number in range(RUNS))
            (folder / name).write_text("\n".join(map(json.dumps, runs)))
            cost([DRIFTER, "watch", "import", name, *(["--golden"] if name == "golden" else [])], folder, rounds=1)
        for step in ("init", "sim --cycles 40", "baseline set --first 5"):
            cost([peer("dedrift"), *step.split()], folder, rounds=1)
        commands = {"drifter": [DRIFTER, "watch", "report"], "dedrift": [peer("dedrift"), "check"]}
        table(
            ["8,400 runs", "CPU seconds"], [[name, cost(command, folder, 1)[1]] for name, command in commands.items()]
        )


def logged_run(cycle, number, rng):
    tools = ["search", *rng.sample(["get", "list", "show"], rng.randint(1, 3))]
    names = {"cycle": cycle, "task": f"t{number % 30}", "family": f"f{number % 6}", "tool_calls": tools}
    return names | {
        "answer": "word " * rng.randint(20, 90),
        "seconds": rng.uniform(1, 3),
        "output_tokens": rng.randint(50, 99),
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
        print()
        small_suite_table(pool, histories)
    check_cost()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
