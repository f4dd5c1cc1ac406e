"""`history calibrate`: how small a change the check finds in this user's own history, by planting some in it."""

from collections.abc import Iterator, Sequence
from random import Random
from statistics import median

from msgspec import Struct

from drifter.history.changes import warnings
from drifter.history.changes.incidents import LEAST_DAYS, MEMORY, Incident, evidence_needed, first_unexplained, scan
from drifter.history.changes.metrics import DOWN, Metric
from drifter.history.changes.traces import Sessions, Stream, Trace, trace_of, traces
from drifter.history.days import shifted
from drifter.history.store import Store

SIZES = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
SPANS = (3, 7)  # days of use within which a change is to be caught
_STARTS = 10
_CAUGHT = 0.9  # of the starts
_TRACES_OF_A_KIND = 5


class Power(Struct):
    """A size is the share of the trials that are turned bad, or by which an amount is cut."""

    client: str
    kind: str
    what: str
    smallest: list[float | None]  # for each of SPANS


class WarningPower(Struct):
    client: str
    kind: str
    planted: float
    median_turns: float | None
    weeks: int
    weeks_warned: int


class Calibration(Struct):
    days: int
    alerts: int  # in the history as it is; whether they were false, only the user knows
    checks: list[Power]
    warnings: list[WarningPower]


def calibrate(store: Store, today: str, seed: int) -> Calibration:
    everything, incidents = traces(store, today), list[Incident]()
    scan(everything, incidents)
    bar, rng = evidence_needed(everything), Random(seed)
    checks = []
    for trace in _largest(everything):
        usual = [
            day.day
            for day in trace.days
            if not any(incident.bears_on(trace) and incident.covers(day.day) for incident in incidents)
        ]
        if len(usual) >= LEAST_DAYS + max(SPANS):
            smallest = [_smallest(trace, usual, span, bar, rng) for span in SPANS]
            checks.append(Power(trace.stream.title, trace.metric.kind, trace.title, smallest))
    days = store.one("SELECT count(DISTINCT day) FROM recent_responses")
    return Calibration(days, len(incidents), checks, list(_warning_powers(store, today, rng)))


def _largest(everything: list[Trace]) -> Iterator[Trace]:
    """A share that is most of its whole already has no room to rise."""
    by_kind: dict[tuple[Stream, str], list[Trace]] = {}
    for trace in everything:
        if trace.metric.form != "share":
            by_kind.setdefault((trace.stream, trace.metric.kind), []).append(trace)
    for _, own in sorted(by_kind.items(), key=lambda item: item[0][0]):
        own = [trace for trace in own if trace.metric.direction != DOWN or any(day.point.plain for day in trace.days)]
        yield from sorted(own, key=lambda trace: -sum(day.trials for day in trace.days))[:_TRACES_OF_A_KIND]


def _spread_over(choices: Sequence[int]) -> Sequence[int]:
    return choices[:: -(-len(choices) // _STARTS)]


def _smallest(trace: Trace, usual: list[str], span: int, bar: float, rng: Random) -> float | None:
    starts = _spread_over(range(min(14, len(usual) - span), len(usual) - span + 1))
    for size in SIZES:
        missed = 0
        for start in starts:
            sessions: Sessions = {day: trace.sessions[day] for day in usual[max(0, start - MEMORY) : start]}
            for day in usual[start : start + span]:
                sessions[day] = [_planted(trace.metric, *session, size, rng) for session in trace.sessions[day]]
            planted = trace_of(trace.metric, trace.stream, trace.scope, trace.key, sessions)
            missed += first_unexplained(planted, [], bar) is None
            if missed > (1 - _CAUGHT) * len(starts) + 1e-9:
                break
        else:
            return size
    return None


def _planted(metric: Metric, total: float, trials: float, size: float, rng: Random) -> tuple[float, float]:
    def some_of(number: float) -> int:
        return sum(rng.random() < size for _ in range(int(number)))

    if metric.is_rate:
        return (total - some_of(total) if metric.direction == DOWN else total + some_of(trials - total)), trials
    kept = max(1 - size, 0.1)
    return (total * kept if metric.direction == DOWN else total / kept), trials


def _warning_powers(store: Store, today: str, rng: Random) -> Iterator[WarningPower]:
    for watched in warnings.WATCHED:
        for stream, steps in warnings.steps_of(store, watched, shifted(today, -120)).items():
            weeks = [warnings.split(steps, shifted(today, -7 * back)) for back in range(15)]
            weeks = [(usual, recent) for usual, recent in weeks if len(usual) >= watched.least_turns and recent]
            if not weeks:
                continue
            size = 2 * watched.bad_rate
            warned = sum(_turns_to_warn(watched, *week) < float("inf") for week in weeks)
            delays = [
                _turns_to_warn(
                    watched, usual, [step._replace(missed=step.missed or rng.random() < size) for step in recent]
                )
                for usual, recent in weeks
                for _ in range(_STARTS)
            ]
            delay = median(delays) if median(delays) < float("inf") else None
            yield WarningPower(stream.title, watched.kind, size, delay, len(weeks), warned)


def _turns_to_warn(watched: warnings.Alarm, usual: list[warnings.Lookup], recent: list[warnings.Lookup]) -> float:
    evidence = enumerate(warnings.evidence_of(watched, usual, recent), 1)
    return next((turns for turns, value in evidence if warnings.is_enough(value)), float("inf"))
