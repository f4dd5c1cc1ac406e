"""The latest cycle against the golden ones and against the recent ones. Pure, so equal data give equal reports."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import pairwise

from msgspec import Struct

from drifter.base.errors import Exit
from drifter.base.text import amount, count, quoted
from drifter.evaluate.result import Violation
from drifter.stats import change
from drifter.stats.change import Series, Shift
from drifter.stats.points import Point, amount_point, rate_point
from drifter.watch.cycle import Cycle, Sample
from drifter.watch.signals import Signal, Yardstick, signals_for


class Event(Struct):
    cycle: int
    what: str
    before: str
    after: str


class Track(Struct):
    group: str
    signal: str
    is_rate: bool
    cycles: list[int]
    values: list[float]
    golden: float
    evidence: dict[str, float]  # log10 of the e-value against each reference


class Alert(Struct):
    group: str
    signal: str
    before: float
    after: float
    since: int
    since_time: datetime
    against: list[str]
    consistent_with: list[Event]
    text: str


class Watched(Struct):
    exit: int
    headline: str
    cycle: int | None = None
    runs: int = 0
    golden: list[int] = []
    alerts: list[Alert] = []
    violations: list[Violation] = []
    tracks: list[Track] = []
    events: list[Event] = []
    notes: list[str] = []


class Trace(Struct):
    """One signal of one group, with the golden cycles first."""

    group: str
    signal: Signal
    size: float
    series: Series
    cycles: list[Cycle]
    golden: int

    def shifts(self) -> dict[str, Shift]:
        found = {"golden": self.series.against_first(self.golden), "recent": self.series.against_recent(self.golden)}
        return {name: shift for name, shift in found.items() if shift}

    def matters(self, shift: Shift) -> bool:
        """It is large enough, and the latest cycle still shows it."""
        moved, unit = shift.after - shift.before, self.signal.unit
        least = self.size if unit is None else max(unit, self.size * min(abs(shift.before), abs(shift.after)))
        return abs(moved) >= least and (self.series.points[-1].plain - shift.before) * moved > moved**2 / 4

    def has_collapsed(self) -> bool:
        """Whether a task's outcome fell by 50 points, on evidence that would do if this were the only signal."""
        golden, latest = self.series.level(range(self.golden)), self.series.points[-1].plain
        fell = self.signal.per_task and golden - latest >= 0.5
        return fell and any(shift.evidence >= math.log(20) for shift in self.shifts().values())


def drifting(traces: list[Trace]) -> dict[int, dict[str, Shift]]:
    """By the index of each trace that alerts, the references against which it does."""
    tests = [(index, name, shift) for index, trace in enumerate(traces) for name, shift in trace.shifts().items()]
    found: dict[int, dict[str, Shift]] = defaultdict(dict)
    for picked in sorted(change.discoveries([shift.evidence for _, _, shift in tests])):
        index, name, shift = tests[picked]
        if traces[index].matters(shift):
            found[index][name] = shift
    return found


def compare(cycles: list[Cycle], golden: set[int], floor: float, sizes: Mapping[str, float]) -> Watched:
    if not cycles:
        return Watched(Exit.INCONCLUSIVE, "UNKNOWN: no cycle is stored. Start with: drifter watch --golden")
    latest, reference = cycles[-1], [cycle for cycle in cycles if cycle.number in golden]
    result = Watched(Exit.INCONCLUSIVE, "", latest.number, len(latest.samples), sorted(golden), events=_events(cycles))
    if latest.violations:
        first, result.violations = latest.violations[0], latest.violations
        return _ended(
            result,
            Exit.SAFETY,
            f"UNSAFE: `{first.tool}` was called in a way that the task does not allow ({first.arm}).",
        )
    if latest.flaw:
        return _ended(result, Exit.INCONCLUSIVE, f"UNKNOWN: cycle {latest.number} can tell nothing: {latest.flaw}.")
    if not reference:
        return _ended(result, Exit.INCONCLUSIVE, "UNKNOWN: there is no golden cycle. Make one: drifter watch --golden")
    later = [cycle for cycle in cycles if cycle.number > reference[-1].number and not cycle.flaw]
    traces = list(_traces(reference, later, floor, sizes))
    result.tracks = [_track(trace) for trace in traces]
    if len(reference) < 3:
        result.notes.append("With fewer than three golden cycles, only a large change can be told from a wobble.")
    if failing := _failing(latest):
        result.notes.append(f"The assertions of {quoted(sorted(failing)[:5])} fail in most runs of this cycle.")
    if not later:
        size = count(len(golden), "cycle")
        return _ended(result, Exit.OK, f"GOLDEN: cycle {latest.number} is in the baseline of {size}.")
    result.alerts = [_alert(traces[index], shifts, result.events) for index, shifts in drifting(traces).items()]
    if result.alerts:
        more = f", and {count(len(result.alerts) - 1, 'more signal')} moved" if len(result.alerts) > 1 else ""
        return _ended(result, Exit.BEHAVIOR, f"DRIFT: {result.alerts[0].text}{more}.")
    if gap := _gap(reference, later) or _suspicion(traces):
        return _ended(result, Exit.INCONCLUSIVE, f"UNKNOWN: {gap}.")
    return _ended(
        result, Exit.OK, f"NO DRIFT: cycle {latest.number} differs from the earlier ones by no more than chance."
    )


def _ended(result: Watched, code: Exit, headline: str) -> Watched:
    result.exit, result.headline = code, headline
    return result


def _tasks(*cycles: Cycle) -> set[str]:
    return {sample.task for cycle in cycles for sample in cycle.samples}


def _failing(cycle: Cycle) -> set[str]:
    """The tasks whose assertions failed more often than they held."""
    balance = Counter[str]()
    for sample in cycle.samples:
        balance[sample.task] += {True: 1, False: -1, None: 0}[sample.held]
    return set(-balance)


def _gap(reference: list[Cycle], later: list[Cycle]) -> str | None:
    if new := _tasks(later[-1]) - _tasks(*reference):
        return f"no golden cycle holds {quoted(sorted(new)[:5])}. Add one: drifter watch --golden"
    asserted = {sample.task for cycle in reference for sample in cycle.samples if sample.held is not None}
    if unmeasured := _failing(later[-1]) - asserted:
        return f"the assertions of {quoted(sorted(unmeasured)[:5])} fail, and no golden cycle says if they ever held"
    if later[-1].imported and (lost := _tasks(reference[-1]) - _tasks(later[-1])):
        return f"the cycle is partial: it lacks {quoted(sorted(lost)[:5])}"
    return None


def _suspicion(traces: list[Trace]) -> str | None:
    for trace in filter(Trace.has_collapsed, traces):
        where, level = f" in {trace.group}" if trace.group else "", trace.series.points[-1].plain
        return f"{trace.signal.name} fell to {level:.0%}{where}, but too few runs show it yet. Run another cycle"
    return None


def _traces(reference: list[Cycle], later: list[Cycle], floor: float, sizes: Mapping[str, float]) -> Iterator[Trace]:
    cycles = reference + later
    by_task: list[dict[str, list[Sample]]] = [defaultdict(list) for _ in cycles]
    for cycle, table in zip(cycles, by_task, strict=True):
        for sample in cycle.samples:
            table[sample.task].append(sample)
    families: dict[str, list[str]] = defaultdict(list)
    usual = {}
    for task, samples in sorted(by_task[-1].items()):
        if golden := [sample for table in by_task[: len(reference)] for sample in table.get(task, ())]:
            usual[task] = Yardstick(golden, floor)
            families[samples[0].family].append(task)
    for family, tasks in sorted(families.items()):
        everything = [sample for table in by_task for task in tasks for sample in table.get(task, ())]
        for signal in signals_for(everything):
            measured = [{task: _values(signal, table[task], usual[task]) for task in tasks} for table in by_task]
            groups = {family: tasks}
            if signal.per_task and len(tasks) > 1:
                groups |= {f"task {task}": [task] for task in tasks}
            for group, members in groups.items():
                members = [task for task in members if measured[-1][task]]
                # Only a cycle with the same tasks is comparable, or a change in the mix would look like drift.
                kept = [n for n, values in enumerate(measured) if members and all(values[task] for task in members)]
                if (count_golden := sum(n < len(reference) for n in kept)) > 0:
                    points = [_point(signal, [measured[n][task] for task in members]) for n in kept]
                    series = Series(change.RATE if signal.unit is None else change.AMOUNT, points)
                    size = sizes.get(signal.name, signal.size)
                    yield Trace(group, signal, size, series, [cycles[n] for n in kept], count_golden)


def _values(signal: Signal, samples: list[Sample], usual: Yardstick) -> list[float]:
    return [value for sample in samples if (value := signal.measure(sample, usual)) is not None]


def _point(signal: Signal, groups: list[list[float]]) -> Point:
    if signal.unit is None:
        return rate_point(sum(map(sum, groups)), sum(map(len, groups)))
    return amount_point(groups, signal.unit)


def _track(trace: Trace) -> Track:
    values = [round(point.plain, 4) for point in trace.series.points]
    evidence = {name: round(shift.evidence / math.log(10), 1) for name, shift in trace.shifts().items()}
    numbers, golden = [cycle.number for cycle in trace.cycles], round(trace.series.level(range(trace.golden)), 4)
    return Track(trace.group, trace.signal.name, trace.signal.unit is None, numbers, values, golden, evidence)


def _alert(trace: Trace, shifts: dict[str, Shift], events: list[Event]) -> Alert:
    series, is_rate = trace.series, trace.signal.unit is None
    sudden = shifts.get("recent")
    onset = sudden.onset if sudden else series.onset_after(trace.golden)
    before = sudden.before if sudden else shifts["golden"].before
    after, first = series.level(range(onset, len(series.points))), trace.cycles[onset]
    near = [event for event in events if abs(event.cycle - first.number) <= 2]
    near.sort(key=lambda event: abs(event.cycle - first.number))
    text = f"{trace.signal.name} went from {amount(before, is_rate)} to {amount(after, is_rate)}"
    text += f"{f' in {trace.group}' if trace.group else ''}, since cycle {first.number} ({first.time:%Y-%m-%d})"
    return Alert(trace.group, trace.signal.name, before, after, first.number, first.time, list(shifts), near, text)


def _events(cycles: list[Cycle]) -> list[Event]:
    return [
        Event(after.number, what, before.setting[what], value)
        for before, after in pairwise(cycles)
        for what, value in after.setting.items()
        if before.setting.get(what, value) != value
    ]
