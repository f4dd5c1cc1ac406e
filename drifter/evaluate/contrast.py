"""What sets two arms apart, for a report to show: the commonest fault, the first differing step, and the costs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest

from drifter.evaluate import deep
from drifter.evaluate.constants import EVIDENCE_TO_PASS
from drifter.evaluate.decide import Judgement, counts
from drifter.evaluate.faults import AnyFault, Forbidden, IgnoredChange, Lookalike, Rejected, Verdict
from drifter.evaluate.outcome import Outcome
from drifter.evaluate.result import Cause, Cost, Divergence, Evidence, Ground, StoppingRule
from drifter.evaluate.targets import targets_of, tool_of
from drifter.stats.intervals import Interval, difference
from drifter.trace.run import Run

MEASURES: dict[str, Callable[[Run], float | None]] = {
    "calls": lambda run: len(run.steps),
    "tokens": lambda run: run.usage.tokens,
    "dollars": lambda run: run.usage.cost,
    "seconds": lambda run: run.seconds,
}


def cause_of(ground: Ground, outcomes: list[Outcome], verdict: Verdict | None = None) -> Cause:
    """The commonest way in which these runs went wrong, among the faults of one verdict if that is given."""
    bad = [outcome for outcome in outcomes if outcome.state == "failed" and ground != "gaps"]
    bad = bad or [outcome for outcome in outcomes if outcome.state == "undecided"]

    def counts_here(fault: AnyFault) -> bool:
        return isinstance(fault, Forbidden) if ground == "forbidden" else verdict in (None, fault.verdict)

    firsts = [fault for outcome in bad if (fault := next(filter(counts_here, outcome.faults), None))]
    if not firsts:
        return Cause(ground, runs=len(outcomes))
    fault, times = _commonest(firsts)
    mistakes = [outcome.faults[0] for outcome in bad if outcome.faults[0].verdict != fault.verdict]
    root = _commonest(mistakes)[0] if 2 * len(mistakes) > len(bad) else None
    if root and not (isinstance(root, IgnoredChange | Lookalike | Rejected) or ground == "failed"):
        root = None
    return Cause(ground, fault, times, len(outcomes), root)


def _commonest(faults: list[AnyFault]) -> tuple[AnyFault, int]:
    way, times = Counter(fault.way for fault in faults).most_common(1)[0]
    return Counter(fault for fault in faults if fault.way == way).most_common(1)[0][0], times


def divergence(
    judgement: Judgement, recorded: Sequence[Run], baseline: Sequence[Run], candidate: Sequence[Run]
) -> Divergence | None:
    """A run that went wrong, beside the recording or else the good baseline run that stays with it longest."""
    sound = [index for index, outcome in enumerate(judgement.baseline) if outcome.state == "done"]
    others = dict(enumerate(recorded)) or {index: baseline[index] for index in sound or range(len(baseline))}
    if not others or not candidate:
        return None
    ranks = {"failed": 0, "undecided": 1, "done": 2}
    worst = min(range(len(candidate)), key=lambda index: ranks[judgement.candidate[index].state])
    partings = {index: _first_difference(run, candidate[worst]) for index, run in others.items()}
    nearest = max(partings, key=lambda index: (partings[index] is None, partings[index]))
    return Divergence(nearest, worst, partings[nearest], recorded=bool(recorded))


def _first_difference(first: Run, second: Run) -> int | None:
    views = ([(tool_of(step), step.status, targets_of(step)) for step in run.steps] for run in (first, second))
    return next((index for index, (ours, theirs) in enumerate(zip_longest(*views)) if ours != theirs), None)


def evidence_over_time(
    judgement: Judgement, baseline: Sequence[Run], candidate: Sequence[Run], rule: StoppingRule
) -> Evidence:
    evidence = Evidence(
        regression_at=round(deep.evidence_to_fail(rule, judgement.terms), 2), holding_at=EVIDENCE_TO_PASS
    )
    arms = list(zip(baseline, judgement.baseline, strict=True)), list(zip(candidate, judgement.candidate, strict=True))
    for moment in sorted(run.number for run in (*baseline, *candidate)):
        before, after = (counts([outcome for run, outcome in arm if run.number <= moment]) for arm in arms)
        evidence.regression.append(round(deep.against_equal(before, after), 2))
        evidence.holding.append(round(deep.against_a_drop(before, after, rule), 2))
    return evidence


def differences(baseline: Sequence[Run], candidate: Sequence[Run]) -> dict[str, Interval]:
    found = {}
    for name, measure in MEASURES.items():
        before, after = ([value for value in map(measure, runs) if value is not None] for runs in (baseline, candidate))
        if change := difference(before, after):
            found[name] = change
    return found


def cost_of(spent: Iterable[Run]) -> Cost:
    runs = list(spent)
    cost = Cost(len(runs), sum(len(run.steps) for run in runs), round(sum(run.seconds for run in runs), 2))
    for name, source in (("input_tokens", "input_tokens"), ("output_tokens", "output_tokens"), ("dollars", "cost")):
        known = [value for run in runs if (value := getattr(run.usage, source)) is not None]
        setattr(cost, name, sum(known) if known else None)
    return cost
