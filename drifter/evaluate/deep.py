"""The deep rule: runs until a drop of the margin is either shown or ruled out.

It is a sequential test of two rates, the share of done runs without the change and with it. Nine good runs in a row
rule out the drop whatever the baseline does, so the baseline runs only when a failure needs explaining.

An undecided run is given whichever reading makes the verdict harder to reach: against a pass it is a failure of the
candidate, and against a regression it is a success.
"""

import math
from typing import NamedTuple

from drifter.evaluate.constants import (
    BROKEN_BELOW,
    BROKEN_FALSE_ALARMS,
    EVIDENCE_TO_FAIL,
    EVIDENCE_TO_PASS,
    FAILURES_THAT_NEED_A_BASELINE,
    GAPS_THAT_BAR_A_PASS,
    RUNS_TO_JUDGE_A_BASELINE,
    RUNS_WITHOUT_A_BASELINE,
)
from drifter.evaluate.decision import Counts, Decision, more
from drifter.evaluate.result import StoppingRule
from drifter.stats.sequential import chance_of_at_least, evidence_of_drop, evidence_of_holding


class Terms(NamedTuple):
    """What one comparison adds to the rule."""

    opening: int = 0  # baseline runs to take before anything is judged
    extra_evidence: float = 0  # for a regression
    is_recorded: bool = True  # with no recording, a baseline that fails shows only that nothing is known of the job
    is_in_doubt: bool = False  # something else stands in the way of a pass, and more runs may clear it


def runs_to_pass(rule: StoppingRule) -> int:
    return max(rule.least, math.ceil(EVIDENCE_TO_PASS / -math.log(1 - rule.margin)))


def evidence_to_fail(rule: StoppingRule, terms: Terms) -> float:
    return EVIDENCE_TO_FAIL + math.log(rule.comparisons) + terms.extra_evidence


def against_equal(baseline: Counts, candidate: Counts) -> float:
    return evidence_of_drop(baseline.at_worst, candidate.at_best)


def against_a_drop(baseline: Counts, candidate: Counts, rule: StoppingRule) -> float:
    return evidence_of_holding(baseline.at_best, candidate.at_worst, rule.margin)


def is_ready(baseline: Counts, candidate: Counts, rule: StoppingRule, terms: Terms) -> bool:
    if not rule.adaptive:
        return min(baseline.runs, candidate.runs) >= max(rule.most, rule.least)
    return baseline.runs >= min(terms.opening, rule.most) and candidate.runs >= rule.least


def decide(baseline: Counts, candidate: Counts, rule: StoppingRule, terms: Terms) -> Decision:
    if is_ready(baseline, candidate, rule, terms):
        if baseline.runs >= rule.least and against_equal(baseline, candidate) >= evidence_to_fail(rule, terms):
            return Decision("failed")
        if _holds(baseline, candidate, rule, terms):
            return Decision("held")
    if terms.is_recorded and _is_broken(baseline, candidate, rule):
        return Decision("broken")
    is_failing_outright = terms.is_recorded and baseline.failed == baseline.runs
    if _is_unsound(baseline, rule) and not is_failing_outright:
        return Decision("gaps" if baseline.undecided > baseline.failed else "unreliable")
    if rule.adaptive and _has_too_many_gaps(candidate, rule):
        return Decision("gaps")
    return _next_run(baseline, candidate, rule, terms)


def _has_too_many_gaps(candidate: Counts, rule: StoppingRule) -> bool:
    """More runs would hardly make a pass, and filling the gaps takes none."""
    undecided = candidate.undecided
    if undecided > max(rule.least, candidate.failed) and undecided >= GAPS_THAT_BAR_A_PASS * candidate.runs:
        return True
    return undecided >= rule.least and 2 * undecided > candidate.runs


def _holds(baseline: Counts, candidate: Counts, rule: StoppingRule, terms: Terms) -> bool:
    if terms.is_in_doubt or candidate.at_worst.rate <= BROKEN_BELOW:
        return False
    if not terms.is_recorded and baseline.at_worst.rate <= BROKEN_BELOW:
        return False
    return against_a_drop(baseline, candidate, rule) >= EVIDENCE_TO_PASS


def _is_broken(baseline: Counts, candidate: Counts, rule: StoppingRule) -> bool:
    """The baseline mostly fails, and with the candidate's runs there are too many failures for bad luck."""
    if baseline.runs < rule.least or 4 * baseline.failed < 3 * baseline.runs:
        return False
    failed, runs = baseline.failed + candidate.failed, baseline.runs + candidate.runs
    return chance_of_at_least(failed, runs, 1 - BROKEN_BELOW) <= BROKEN_FALSE_ALARMS


def _is_unsound(baseline: Counts, rule: StoppingRule) -> bool:
    if baseline.runs >= min(RUNS_TO_JUDGE_A_BASELINE, rule.most):
        return baseline.at_worst.rate <= BROKEN_BELOW
    return baseline.runs >= max(4, rule.least) and baseline.done <= (baseline.runs - 4) // 2


def _next_run(baseline: Counts, candidate: Counts, rule: StoppingRule, terms: Terms) -> Decision:
    opening = min(terms.opening, rule.most) if rule.adaptive else rule.most
    least = min(rule.least, rule.most) if rule.adaptive else rule.most
    if baseline.runs < opening:
        return more("baseline", opening - baseline.runs)
    if 0 < baseline.runs < rule.most and baseline.at_worst.rate <= BROKEN_BELOW:
        return more("baseline")
    if candidate.runs < least:
        return more("candidate", least - candidate.runs)
    if baseline.runs < candidate.runs and _needs_a_baseline(candidate, rule, terms):
        return more("baseline", min(least, candidate.runs) - baseline.runs)
    if candidate.runs >= rule.most:
        return Decision("gaps" if candidate.undecided > candidate.failed else "unsettled")
    is_flawless = candidate.done == candidate.runs and not terms.is_in_doubt
    return more("candidate", min(runs_to_pass(rule), rule.most) - candidate.runs if is_flawless else 1)


def _needs_a_baseline(candidate: Counts, rule: StoppingRule, terms: Terms) -> bool:
    if terms.is_in_doubt or candidate.failed >= FAILURES_THAT_NEED_A_BASELINE * candidate.runs:
        return True
    return bool(candidate.failed) and candidate.runs >= min(RUNS_WITHOUT_A_BASELINE, rule.most)
