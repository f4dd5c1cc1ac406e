"""Each signal of each group of tasks as a series of cycles, and which of them have shifted."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct

from drifter.stats import change
from drifter.stats.change import Series, Shift
from drifter.stats.points import Point, amount_point, rate_point
from drifter.watch.cycle import Cycle, Sample
from drifter.watch.signals import Signal, Yardstick, signals_for

FALSE_ALERTS = 0.05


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
    for picked in sorted(change.discoveries([shift.evidence for _, _, shift in tests], FALSE_ALERTS)):
        index, name, shift = tests[picked]
        if traces[index].matters(shift):
            found[index][name] = shift
    return found


def traces_of(reference: list[Cycle], later: list[Cycle], floor: float, sizes: Mapping[str, float]) -> Iterator[Trace]:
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
