"""How often verdicts are wrong, and what they cost: simulated agents, judged by the real rules.

Usage: calibration.py [EXPERIMENTS_PER_CELL]
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from common import ROOT, configure, scratch, table

from drifter import api
from drifter.evaluate.result import StoppingRule

sys.path.insert(0, str(ROOT / "tests"))
from support.simulation import ALL_OPERATORS, simulate_run, simulate_test

RUN_CELLS = [
    *(("writes", 1.0, after, 1) for after in (1.0, 0.7, 0.5, 0.0)),
    *(("writes", before, after, 1) for before, after in ((0.9, 0.9), (0.7, 0.7), (0.9, 0.6), (0.9, 0.4))),
    *(("writes, exploring", 1.0, after, 1) for after in (1.0, 0.7, 0.5)),
    *(("answers", before, after, 1) for before, after in ((0.7, 0.7), (1.0, 0.7))),
    *(("reads", before, after, 1) for before, after in ((0.9, 0.9), (0.9, 0.6), (0.9, 0.4))),
    *(("reads, exploring", b, a, 1) for b, a in ((0.9, 0.9), (1.0, 0.7), (0.9, 0.6), (0.9, 0.4), (0.9, 0.0))),
    *(("writes", 1.0, after, ALL_OPERATORS) for after in (1.0, 0.7, 0.5)),
    *(("writes", rate, rate, ALL_OPERATORS) for rate in (0.9, 0.7)),
    ("writes, exploring", 1.0, 1.0, ALL_OPERATORS),
    ("reads, exploring", 0.9, 0.9, ALL_OPERATORS),
]
TEST_CELLS = {
    "20 tasks at 100%": [1.0] * 20,
    "20 tasks at 90%": [0.9] * 20,
    "19 at 90%, and one broken": [0.9] * 19 + [0.0],
    "20 tasks at 70%": [0.7] * 20,
    "20 tasks at 50%": [0.5] * 20,
    "5 tasks at 90%": [0.9] * 5,
    "5 tasks at 50%": [0.5] * 5,
    "1 task at 90%": [0.9],
    "1 task at 50%": [0.5],
}


def shares(results):
    verdicts = Counter(verdict for verdict, _ in results)
    cells = [f"{verdicts[verdict] / len(results):.1%}" for verdict in ("pass", "fail", "unknown")]
    return [*cells, f"{sum(runs for _, runs in results) / len(results):.1f}"]


def run_row(job):
    (kind, before, after, operators), count = job
    results = [simulate_run(kind, before, after, operators, seed) for seed in range(count)]
    return [kind, f"{before} → {after}", str(operators), *shares(results)]


def test_row(job):
    name, count = job
    return [name, *shares([simulate_test(TEST_CELLS[name], seed) for seed in range(count)])]


def smallest_fall(job):
    """In points, the least that 20 tasks of so many runs each detect four times in five."""
    reliability, repeats, count = job
    rule = StoppingRule(kind="broad", comparisons=20, repeats=repeats, reliability=reliability)
    low, high = 0.0, 32.0
    while high - low > 0.5:
        middle = (low + high) / 2
        verdicts = [simulate_test([reliability - middle / 100] * 20, seed, rule)[0] for seed in range(count)]
        low, high = (low, middle) if verdicts.count("fail") >= 0.8 * count else (middle, high)
    return f"{high:g}"


def steady_suite():
    """The real commands, on twenty tasks."""

    def agent(job):
        (tool,) = (one for one in job.tools() if one["name"] == "get_orders")
        arguments = dict(zip(tool["inputSchema"]["properties"], (300, 1), strict=True))
        return str(job.call("get_orders", arguments)["content"][0]["text"])[:20]

    with scratch() as folder:
        configure(folder, tasks=[{"id": f"t{number}"} for number in range(20)])
        for number in range(20):
            api.record(agent, task=f"t{number}", repeats=1, config=folder)
        commands = {
            "test": api.test(agent, config=folder),
            "run --quick": api.run(agent, quick=True, config=folder),
            "run": api.run(agent, config=folder),
        }
        assert not any(result.exit for result in commands.values())
        table(["twenty steady tasks", "agent runs"], [[f"`{n}`", str(r.cost.runs)] for n, r in commands.items()])


def main(count=1000):
    outcome = ["pass", "fail", "unknown", "mean runs"]
    with ProcessPoolExecutor() as pool:
        table(["`test`", *outcome], pool.map(test_row, [(name, count) for name in TEST_CELLS]))
        rows = [
            [f"from {rate:.0%}", *pool.map(smallest_fall, [(rate, repeats, count // 5) for repeats in (5, 10)])]
            for rate in (0.9, 0.97)
        ]
        table(["smallest fall, in points", "100 runs", "200 runs"], rows)
        table(["agent", "success", "operators", *outcome], pool.map(run_row, [(cell, count) for cell in RUN_CELLS]))


if __name__ == "__main__":
    steady_suite()
    main(*map(int, sys.argv[1:]))
