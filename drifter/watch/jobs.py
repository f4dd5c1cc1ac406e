"""Whether each task still gets done. This is what matters most, so it has a test and a budget of errors to itself."""

import math
from typing import NamedTuple

from drifter.stats.change import Shift, discoveries
from drifter.stats.falls import Falls
from drifter.stats.sequential import Tally
from drifter.watch.cycle import Cycle
from drifter.watch.result import Failure

SIGNAL = "jobs done"
FALSE_ALERTS = 0.04
_CYCLES_TO_DETECT = 3


class TaskSeries(NamedTuple):
    """One task over the cycles that have an outcome for it, the golden ones first."""

    task: str
    cycles: list[Cycle]
    tallies: list[Tally]
    golden: int
    shift: Shift | None


def jobs_of(reference: list[Cycle], later: list[Cycle]) -> list[TaskSeries]:
    cycles = reference + later
    tallies = [_tallies(cycle) for cycle in cycles]
    jobs = []
    for task in sorted(tallies[-1]):
        kept = [index for index, by_task in enumerate(tallies) if task in by_task]
        if golden := sum(index < len(reference) for index in kept):
            own = [tallies[index][task] for index in kept]
            jobs.append(TaskSeries(task, [cycles[index] for index in kept], own, golden, _series(own).fall(golden)))
    return jobs


def _tallies(cycle: Cycle) -> dict[str, Tally]:
    found: dict[str, Tally] = {}
    for sample in cycle.samples:
        if sample.is_done is not None:
            so_far = found.get(sample.task, Tally())
            found[sample.task] = Tally(so_far.hits + sample.is_done, so_far.runs + 1)
    return found


def _series(tallies: list[Tally]) -> Falls:
    series = Falls()
    for tally in tallies:
        series.add(tally.hits, tally.runs)
    return series


def fallen(jobs: list[TaskSeries], size: float) -> list[TaskSeries]:
    """Those that are sure to have fallen by `size` or more, and are still down."""
    picked = discoveries([job.shift.evidence if job.shift else -math.inf for job in jobs], FALSE_ALERTS)
    return [job for index, job in enumerate(jobs) if index in picked and _is_down(job, size)]


def _is_down(job: TaskSeries, size: float) -> bool:
    if job.shift is None or job.shift.before - job.shift.after < size:
        return False
    latest = job.tallies[max(job.shift.onset, len(job.tallies) - 2) :]
    return job.shift.before - _pooled(latest).rate > (job.shift.before - job.shift.after) / 4


def _pooled(tallies: list[Tally]) -> Tally:
    return Tally(sum(tally.hits for tally in tallies), sum(tally.runs for tally in tallies))


def smallest_fall(jobs: list[TaskSeries]) -> float | None:
    """The share of good runs, in steps of five points, at which the least sensitive task would alert in three cycles.

    It is worked out for the expected counts, so such a fall is caught in that time about half of the time.
    """
    shares = [_caught_at(job, math.log(len(jobs) / FALSE_ALERTS)) for job in jobs]
    return None if not shares or None in shares else min(share for share in shares if share is not None)


def _caught_at(job: TaskSeries, needed: float) -> float | None:
    runs = job.tallies[-1].runs
    for share in (step / 20 for step in range(19, -1, -1)):
        series = _series(job.tallies[: job.golden])
        for _ in range(_CYCLES_TO_DETECT):
            series.add(share * runs, runs)
        if (shift := series.fall(job.golden)) and shift.evidence >= needed:
            return share
    return None


def failures_of(jobs: list[TaskSeries]) -> list[Failure]:
    """For each task that fails in the latest cycle, the worst first."""
    failures = []
    for job in (job for job in jobs if job.tallies[-1].rate < 1):
        then, since = _pooled(job.tallies[: job.golden]), _pooled(job.tallies[job.golden :] or job.tallies[-1:])
        faults = (
            sample.fault for sample in job.cycles[-1].samples if sample.task == job.task and sample.is_done is False
        )
        example = next(filter(None, faults), None)
        failures.append(
            Failure(job.task, since.runs - since.hits, since.runs, then.runs - then.hits, then.runs, example)
        )
    return sorted(failures, key=lambda failure: -failure.failed / failure.runs)
