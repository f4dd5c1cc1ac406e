"""Which runs a task needs next, over all of its arms."""

from collections.abc import Callable
from typing import NamedTuple

from drifter.evaluate import groups
from drifter.evaluate.decide import Judge, evidence
from drifter.evaluate.result import Comparison, StoppingRule


class Need(NamedTuple):
    arm: Comparison | None  # None for the baseline
    runs: int  # that are needed whatever they show


def needs_of(
    judge: Judge, rule: StoppingRule, is_running: Callable[[Comparison], bool] = lambda _: False
) -> list[Need]:
    """An arm that is decided is closed, and a group that has failed is split, unless a run of it is under way."""
    task, needs, baseline_runs = judge.task, [], 0
    arms = [arm for arm in groups.tops(task) if not arm.unchanged]
    for arm in arms:
        decision = judge.judge(arm, rule).decision
        if decision.wants == "baseline":
            baseline_runs = max(baseline_runs, decision.runs)
        elif decision.wants == "candidate":
            needs.append(Need(arm, decision.runs))
        elif not is_running(arm):
            # Baseline runs that other arms go on to need must not change a verdict that is in.
            if arm.baseline_runs is None:
                arm.baseline_runs = len(evidence(task.baseline))
            if decision.ground == "failed" and arm.members:
                arms += groups.split(task, arm)
    return [Need(None, baseline_runs), *needs] if baseline_runs else needs
