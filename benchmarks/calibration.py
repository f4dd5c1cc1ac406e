"""How often verdicts are wrong, and what they cost: simulated agents, judged by the real rule.

Usage: calibration.py [EXPERIMENTS_PER_CELL]
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from random import Random

from drifter.evaluate.judge import judge, trial_of

from drifter.config.model import Assertions
from drifter.evaluate.result import Rule
from drifter.trace.run import Run, Step


def step(tool, target, risk="read"):
    return Step("shop", tool, "ok", risk, targets={"id": target})


def agent(kind, success):
    """`success` is how often the run makes its key call, or for `answers` gives the right answer."""

    def run(rng):
        detours = [step(f"look_{n % 3}", str(n)) for n in range(4) if rng.random() < 0.5]
        key = step("invoices", "a") if kind.startswith("read-only") else step("transfer", "a", "write")
        done = rng.random() < success
        steps = [step("search", "ada"), *(detours if "exploring" in kind else []), step("get", "c")]
        if kind == "answers":
            return Run(steps + [key] * (rng.random() < 0.7), answer="right" if done else "wrong")
        return Run(steps + [key] * done)

    return run


def experiment(kind, before, after, operators, rng):
    """One `drifter run`: a shared baseline and `operators` candidate arms, of which only the first is changed."""
    rule = Rule(comparisons=operators)
    assertions = Assertions(answer_matches="right") if kind == "answers" else Assertions()
    references = [trial_of(agent(kind, 1)(rng), assertions, rule).profile]
    baseline, verdicts, spent = [], [], 0
    for number in range(operators):
        arms = {"baseline": baseline, "candidate": []}
        while (found := judge(references, *arms.values(), rule, kind == "answers")).wants:
            rate = after if found.wants == "candidate" and number == 0 else before
            arms[found.wants].append(trial_of(agent(kind, rate)(rng), assertions, rule))
            spent += 1
        verdicts += [found.behavior.verdict, *([found.task.verdict] if kind == "answers" else [])]
    return "fail" if "fail" in verdicts else "unknown" if "unknown" in verdicts else "pass", spent


CELLS = [
    *(("steady", 1.0, after, 1) for after in (1.0, 0.7, 0.5, 0.0)),
    *(("flaky", before, after, 1) for before, after in ((0.9, 0.9), (0.7, 0.7), (0.9, 0.6), (0.9, 0.4))),
    *(("exploring", 1.0, after, 1) for after in (1.0, 0.7, 0.5)),
    *(("read-only", before, after, 1) for before, after in ((0.9, 0.9), (0.9, 0.6), (0.9, 0.4))),
    *(("read-only exploring", b, a, 1) for b, a in ((0.9, 0.9), (1.0, 0.7), (0.9, 0.6), (0.9, 0.4), (0.9, 0.0))),
    *(("answers", before, after, 1) for before, after in ((0.7, 0.7), (1.0, 0.7))),
    *(("steady", 1.0, after, 13) for after in (1.0, 0.7, 0.5)),
    *(("flaky", rate, rate, 13) for rate in (0.9, 0.7)),
    ("exploring", 1.0, 1.0, 13),
    ("read-only exploring", 0.9, 0.9, 13),
]


def cell(job):
    settings, count = job
    rng = Random(str(settings))
    results = [experiment(*settings, rng) for _ in range(count)]
    verdicts = Counter(verdict for verdict, _ in results)
    shares = " | ".join(f"{verdicts[verdict] / count:.1%}" for verdict in ("pass", "fail", "unknown"))
    kind, before, after, operators = settings
    return f"| {kind} | {before} → {after} | {operators} | {shares} | {sum(runs for _, runs in results) / count:.1f} |"


def main(count=1000):
    print("| agent | success | operators | pass | regression | unknown | mean runs |\n|---|---|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for row in pool.map(cell, [(settings, count) for settings in CELLS]):
            print(row, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
