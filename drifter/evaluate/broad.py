"""The broad rule: one run a task, and more only after a failure.

One good run says little about a task, but twenty say a good deal about a suite. So this catches two things: a task that
is broken outright, and a fall across all of them. A task that failed and then passed is flaky, and passes.
"""

import math

from drifter.evaluate.constants import (
    CHANCE_OF_A_BAD_RUN,
    FEWEST_TASKS_FOR_A_FALL,
    SUITE_FALSE_ALARMS,
    TASK_FALSE_ALARMS,
)
from drifter.evaluate.decision import Counts, Decision, more
from drifter.evaluate.result import StoppingRule, Suite, Verdict
from drifter.stats.sequential import chance_of_at_least


def tries(rule: StoppingRule) -> int:
    """The failures in a row that make a task broken: 3 for one task, and 5 for twenty."""
    return math.ceil(math.log(TASK_FALSE_ALARMS / rule.comparisons, CHANCE_OF_A_BAD_RUN))


def decide(candidate: Counts, baseline: Counts | None, rule: StoppingRule) -> Decision:
    """`baseline` is None where the candidate is the agent as it is, so that nothing could explain a failure."""
    if candidate.runs < rule.repeats:
        return more("candidate", rule.repeats - candidate.runs)
    if candidate.done:
        return Decision("held")
    if candidate.failed >= tries(rule):
        return Decision("failed") if baseline is None else _explain(baseline, rule)
    if candidate.undecided >= tries(rule):
        return Decision("gaps")
    return more("candidate")


def _explain(baseline: Counts, rule: StoppingRule) -> Decision:
    if baseline.done or baseline.undecided >= tries(rule):
        return Decision("failed")
    return Decision("broken") if baseline.failed >= tries(rule) else more("baseline")


def across(tasks: list[Counts], rule: StoppingRule) -> Suite:
    """For the tasks that held, each by itself: do their runs fail more often than this agent's should?"""
    total = Counts(*map(sum, zip(Counts(), *tasks, strict=True)))

    def is_a_fall(bad: list[int]) -> bool:
        is_spread = sum(map(bool, bad)) >= FEWEST_TASKS_FOR_A_FALL or rule.repeats > 1
        return is_spread and chance_of_at_least(sum(bad), total.runs, 1 - rule.reliability) <= SUITE_FALSE_ALARMS

    verdict: Verdict = "pass"
    if is_a_fall([task.failed for task in tasks]):
        verdict = "fail"
    elif is_a_fall([task.failed + task.undecided for task in tasks]):
        verdict = "unknown"
    return Suite(verdict, total.runs, total.failed, total.undecided)


def smallest_fall(tasks: int, rule: StoppingRule) -> float | None:
    """The share of good runs, in steps of five points, at which a suite of this size fails 95 times in 100."""
    if tasks < FEWEST_TASKS_FOR_A_FALL and rule.repeats == 1:
        return None
    for failures in range(FEWEST_TASKS_FOR_A_FALL, 10 * tasks * rule.repeats):
        # Each failure is followed by another run, unless the task has had a good one already.
        runs = tasks + failures if rule.repeats == 1 else tasks * rule.repeats
        if chance_of_at_least(failures, runs, 1 - rule.reliability) <= SUITE_FALSE_ALARMS:
            before_the_last = runs - 1 if rule.repeats == 1 else runs
            shares = (step / 20 for step in range(19, 0, -1))
            return next(
                (share for share in shares if chance_of_at_least(failures, before_the_last, 1 - share) >= 0.95), None
            )
    return None
