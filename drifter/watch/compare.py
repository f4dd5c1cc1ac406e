"""The latest cycle against the golden ones and against the recent ones. Pure, so equal data give equal reports."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from drifter.base.errors import Exit
from drifter.evaluate.faults import Forbidden
from drifter.stats.change import Shift
from drifter.watch import jobs
from drifter.watch.acknowledged import Acknowledged
from drifter.watch.cycle import Cycle
from drifter.watch.jobs import TaskSeries
from drifter.watch.result import Alert, Failure, Ground, SettingChange, Track, Watched
from drifter.watch.traces import Trace, drifting, traces_of

_EXITS: dict[Ground, Exit] = {
    "unsafe": Exit.SAFETY,
    "forbidden": Exit.TASK,
    "drift": Exit.BEHAVIOR,
    "golden": Exit.OK,
    "steady": Exit.OK,
}
_SIZE_OF_A_FALL = 0.05
_NEAR = 2  # cycles between a change of setting and an onset


class Settings(NamedTuple):
    golden: set[int]
    floor: float
    sizes: Mapping[str, float]
    acknowledged: list[Acknowledged]


def compare(cycles: list[Cycle], settings: Settings) -> Watched:
    if not cycles:
        return Watched("no cycle", Exit.INCONCLUSIVE)
    latest = cycles[-1]
    result = Watched("steady", Exit.OK, cycle=latest.number, runs=len(latest.samples), golden=sorted(settings.golden))
    result.events, result.violations = _events(cycles), latest.violations
    reference = [cycle for cycle in cycles if cycle.number in settings.golden]
    if not (finding := _obstacle(latest, reference, result)):
        later = [cycle for cycle in cycles if cycle.number > reference[-1].number and not cycle.flaw]
        _measure(reference, later, settings, result)
        finding = _finding(reference, later, result)
    result.ground, result.subjects = finding
    result.exit = _EXITS.get(result.ground, Exit.INCONCLUSIVE)
    return result


type Finding = tuple[Ground, list[str]]


def _obstacle(latest: Cycle, reference: list[Cycle], result: Watched) -> Finding | None:
    """What settles the verdict, or bars one, before any comparison."""
    if latest.violations:
        return "unsafe", []
    if forbidden := [sample for sample in latest.samples if isinstance(sample.fault, Forbidden)]:
        result.failures = _failures_alone(latest, {sample.task for sample in forbidden})
        return "forbidden", []
    if latest.flaw:
        result.failures = _failures_alone(latest, _tasks(latest))
        return "flawed", [latest.flaw]
    return None if reference else ("no golden", [])


def _failures_alone(cycle: Cycle, tasks: set[str]) -> list[Failure]:
    failures = []
    for task in sorted(tasks):
        samples = [sample for sample in cycle.samples if sample.task == task]
        if faults := [sample.fault for sample in samples if sample.fault]:
            example = max(faults, key=lambda fault: isinstance(fault, Forbidden))
            failures.append(
                Failure(task, sum(fault.way == example.way for fault in faults), len(samples), 0, 0, example)
            )
    return failures


def _measure(reference: list[Cycle], later: list[Cycle], settings: Settings, result: Watched) -> None:
    all_jobs = jobs.jobs_of(reference, later)
    traces = list(traces_of(reference, later, settings.floor, settings.sizes))
    result.tracks = [*map(_track_of_a_job, all_jobs), *map(_track, traces)]
    result.failures, result.detects = jobs.failures_of(all_jobs), jobs.smallest_fall(all_jobs)
    size = settings.sizes.get(jobs.SIGNAL, _SIZE_OF_A_FALL)
    alerts = [_alert_of_a_job(job, result.events) for job in jobs.fallen(all_jobs, size)]
    alerts += [_alert(traces[index], shifts, result.events) for index, shifts in drifting(traces).items()]
    for alert in alerts:
        is_known = any(acknowledged.covers(alert, result.golden) for acknowledged in settings.acknowledged)
        (result.acknowledged if is_known else result.alerts).append(alert)
    alerted = {(alert.group, alert.signal) for alert in alerts}
    collapsed = [*map(_has_collapsed, all_jobs), *map(Trace.has_collapsed, traces)]
    suspects = (track for track, is_down in zip(result.tracks, collapsed, strict=True) if is_down)
    result.suspect = next((track for track in suspects if (track.group, track.signal) not in alerted), None)


def _has_collapsed(job: TaskSeries) -> bool:
    """By 50 points, on evidence that would do if this were the only task."""
    if job.shift is None:
        return False
    return job.shift.before - job.tallies[-1].rate >= 0.5 and job.shift.evidence >= math.log(20)


def _finding(reference: list[Cycle], later: list[Cycle], result: Watched) -> Finding:
    if not later:
        return "golden", []
    if result.alerts:
        return "drift", []
    latest = later[-1]
    measured = {sample.task for cycle in reference for sample in cycle.samples if sample.is_done is not None}
    gaps: dict[Ground, set[str]] = {
        "new tasks": _tasks(latest) - _tasks(*reference),
        "never held": _mostly(latest, "failed") - measured,
        "partial": _tasks(reference[-1]) - _tasks(latest) if latest.imported else set(),
        "undecided": _mostly(latest, "undecided"),
    }
    for ground, tasks in gaps.items():
        if tasks:
            return ground, sorted(tasks)
    return "collapsed" if result.suspect else "steady", []


def _tasks(*cycles: Cycle) -> set[str]:
    return {sample.task for cycle in cycles for sample in cycle.samples}


def _mostly(cycle: Cycle, state: str) -> set[str]:
    balance = Counter[str]()
    for sample in cycle.samples:
        balance[sample.task] += 1 if sample.outcome == state else -1
    return set(+balance)


def _log10(shift: Shift) -> float:
    return round(shift.evidence / math.log(10), 1)


def _track_of_a_job(job: TaskSeries) -> Track:
    values = [round(tally.rate, 4) for tally in job.tallies]
    golden = round(sum(values[: job.golden]) / job.golden, 4)
    evidence = {"golden": _log10(job.shift)} if job.shift else {}
    return Track(
        f"task {job.task}", jobs.SIGNAL, True, [cycle.number for cycle in job.cycles], values, golden, evidence
    )


def _track(trace: Trace) -> Track:
    values = [round(point.plain, 4) for point in trace.series.points]
    evidence = {name: _log10(shift) for name, shift in trace.shifts().items()}
    numbers, golden = [cycle.number for cycle in trace.cycles], round(trace.series.level(range(trace.golden)), 4)
    return Track(trace.group, trace.signal.name, trace.signal.unit is None, numbers, values, golden, evidence)


def _alert_of_a_job(job: TaskSeries, events: list[SettingChange]) -> Alert:
    assert job.shift
    first, levels = job.cycles[job.shift.onset], (job.shift.before, job.shift.after)
    near = _near(first, events)
    return Alert(f"task {job.task}", jobs.SIGNAL, True, *levels, first.number, first.time, ["golden"], near)


def _alert(trace: Trace, shifts: dict[str, Shift], events: list[SettingChange]) -> Alert:
    series, sudden = trace.series, shifts.get("recent")
    onset = sudden.onset if sudden else series.onset_after(trace.golden)
    before = sudden.before if sudden else shifts["golden"].before
    after, first = series.level(range(onset, len(series.points))), trace.cycles[onset]
    name, is_rate = trace.signal.name, trace.signal.unit is None
    return Alert(
        trace.group, name, is_rate, before, after, first.number, first.time, list(shifts), _near(first, events)
    )


def _near(onset: Cycle, events: list[SettingChange]) -> list[SettingChange]:
    near = [event for event in events if abs(event.cycle - onset.number) <= _NEAR]
    return sorted(near, key=lambda event: abs(event.cycle - onset.number))


def _events(cycles: list[Cycle]) -> list[SettingChange]:
    return [
        SettingChange(after.number, what, before.setting[what], value)
        for before, after in pairwise(cycles)
        for what, value in after.setting.items()
        if before.setting.get(what, value) != value
    ]
