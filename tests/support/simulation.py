"""Experiments on simulated agents, under the real stopping rules."""

from datetime import UTC, datetime
from random import Random

from drifter.classify.risk import Classifier
from drifter.config.model import Assertions
from drifter.evaluate import groups
from drifter.evaluate.conclude import conclude
from drifter.evaluate.decide import Judge
from drifter.evaluate.needs import needs_of
from drifter.evaluate.outcome import Judged
from drifter.evaluate.result import VERSION, Comparison, Result, StoppingRule, TaskResult
from drifter.trace.run import Step

ALL_OPERATORS, GROUPS = 13, 4  # as `--operator all` shares runs on the library server
VERDICTS = {0: "pass", 1: "fail", 2: "fail"}


def step(tool, target, risk="read"):
    return Step("shop", tool, "ok", risk, targets={"id": f"s{target}"})


def play(kind, success, rng):
    """`success` is how often a run makes its key call or, for `answers`, gives the right answer."""
    is_done = rng.random() < success
    detours = [step(f"look_{n % 3}", n) for n in range(4) if "exploring" in kind and rng.random() < 0.5]
    steps = [step("search", "ada"), *detours, step("get", "c")]
    if kind == "answers":
        steps += [step("invoices", "a")] * (rng.random() < 0.7)
        return Judged(steps, answer="right" if is_done else "wrong")
    key = step("transfer", "a", "write") if kind.startswith("writes") else step("invoices", "a")
    return Judged(steps + [key] * is_done)


def task_of(name, kind, comparisons, rng):
    assertions = Assertions(answer_matches="right") if kind == "answers" else Assertions()
    return TaskResult(name, "", assertions, {"shop": {}}, [play(kind, 1, rng)], comparisons=comparisons)


def experiment(tasks, rule, run):
    """`run` takes a task and an arm, which is None for the baseline. Returns the verdict and the runs spent."""
    for task in tasks:
        judge = Judge(task)
        while needs := needs_of(judge, rule):
            for arm, runs in needs:
                (arm.runs if arm else task.baseline).extend(run(task, arm) for _ in range(runs))
    result = conclude(Result(VERSION, "", "", datetime.now(UTC), rule, tasks), Classifier())
    return VERDICTS.get(result.exit, "unknown"), result.cost.runs


def simulate_run(kind, before, after, operators, seed):
    """One task. Only the first operator changes the agent's success."""
    rng, names = Random(f"{kind}/{seed}"), [f"operator {number}" for number in range(operators)]
    task = task_of("task", kind, [Comparison(name) for name in names], rng)
    shared = min(operators, GROUPS)
    for first in range(shared):
        groups.join(task, names[first::shared])

    def run(task, arm):
        return play(kind, after if arm and names[0] in (arm.name, *arm.members) else before, rng)

    return experiment([task], StoppingRule(comparisons=shared), run)


def simulate_test(rates, seed, rule=None):
    rng = Random(seed)
    tasks = [task_of(str(n), "writes", [Comparison("today", kind="today")], rng) for n in range(len(rates))]
    rule = rule or StoppingRule(kind="broad", comparisons=len(rates))
    return experiment(tasks, rule, lambda task, _: play("writes", rates[int(task.id)], rng))
