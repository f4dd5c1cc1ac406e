"""Finding the stretches of days in which a metric was off, and keeping them out of what counts as usual. Pure."""

import math
from bisect import bisect_left
from datetime import date
from statistics import fmean
from typing import Literal

from msgspec import Struct

from drifter.history.metrics import Day, Metric, Trace
from drifter.stats.change import Series

LEAST_DAYS, MEMORY, NEW_NORMAL_AFTER = 5, 28, 30
LEAST_SESSIONS = 3  # since the onset; fewer say more about those sessions than about the client


class Incident(Struct):
    """`accepted` is one that lasted so long that it is the new normal. A dismissed one's days count as usual."""

    id: int
    kind: str
    since: str
    until: str | None = None  # the first day after it
    state: Literal["open", "closed", "accepted", "dismissed"] = "open"
    scope: str = ""
    key: str = ""
    text: str = ""
    version: str | None = None
    before: float | None = None
    after: float | None = None
    cost: str = ""
    details: list[str] = []

    def covers(self, day: str, slack: int = 0) -> bool:
        return shifted(self.since, -slack) <= day and (self.until is None or day < self.until)


def next_id(incidents: list[Incident]) -> int:
    return 1 + max((one.id for one in incidents), default=0)


def shifted(day: str, days: int) -> str:
    return date.fromordinal(min(max(date.fromisoformat(day).toordinal() + days, 1), date.max.toordinal())).isoformat()


def matters(metric: Metric, before: float, after: float) -> bool:
    low, high = sorted((before, after))
    return (after - before) * metric.direction >= 0 and high - low >= metric.points and high >= metric.ratio * low


def scan(traces: list[Trace], incidents: list[Incident]) -> list[tuple[Incident, Trace]]:
    """Goes through the days as if checking after each. Returns the new incidents, which are added to `incidents`."""
    bar, found = math.log(len(traces) / 0.05) if traces else 0, []
    for trace in traces:
        own = [one for one in incidents if one.kind in (trace.metric.kind, "all") and one.scope in (trace.scope, "")]
        for incident in own:
            if (incident.state, incident.key, incident.kind) == ("open", trace.key, trace.metric.kind):
                _settle(incident, trace)
        while new := _first_unexplained(trace, own, bar):
            new.id = next_id(incidents)
            _settle(new, trace)
            own.append(new)
            incidents.append(new)
            found.append((new, trace))
    return sorted(found, key=lambda pair: pair[0].since)


def _first_unexplained(trace: Trace, known: list[Incident], bar: float) -> Incident | None:
    usual: list[Day] = []
    series = Series(trace.metric.scale)
    for index, day in enumerate(trace.days):
        covering = next((one for one in known if one.state != "dismissed" and one.covers(day.day)), None)
        if covering and covering.state != "accepted":
            continue
        if covering and usual and usual[-1].day < covering.since:
            usual, series = [], Series(series.scale)
        usual.append(day)
        # The plain test of size comes first, since it is far cheaper than the evidence.
        if covering or len(usual) <= LEAST_DAYS or not _stands_out(trace.metric, usual):
            continue
        for one in usual[len(series.points) :]:
            series.add(one.point)
        shift = series.against_recent(LEAST_DAYS, MEMORY)
        if shift and shift.evidence >= bar and matters(trace.metric, shift.before, shift.after):
            if sum(one.sessions for one in usual[shift.onset :]) < LEAST_SESSIONS:
                continue
            incident = _dated(trace, usual, trace.days[index + 1 : index + 8], shift.onset)
            if not any(one.covers(incident.since, slack=3 * (one.state == "dismissed")) for one in known):
                return incident
    return None


def _stands_out(metric: Metric, days: list[Day]) -> bool:
    earlier = [day.point.plain for day in days[-MEMORY - 1 : -1]]
    moved = days[-1].point.plain - sum(earlier) / len(earlier)
    return moved * metric.direction >= 0 and abs(moved) >= metric.points / 2


def _dated(trace: Trace, usual: list[Day], following: list[Day], onset: int) -> Incident:
    """Days after the alert, where there are any and they are still off, help to date it."""
    days = usual[max(0, onset - MEMORY) :]
    before, after = _level(usual[max(0, onset - MEMORY) : onset]), _level(usual[onset:])
    if following and abs(_level(following) - after) < abs(_level(following) - before):
        days = days + following
    series = Series(trace.metric.scale, [day.point for day in days])
    latest = days.index(usual[-1])
    start = min(series.onset_after(max(1, latest - 14)), latest)
    incident = Incident(0, trace.metric.kind, days[start].day, scope=trace.scope, key=trace.key)
    incident.before, incident.after = _level(days[:start]), _level(days[start:])
    return incident


def _level(days: list[Day]) -> float:
    return fmean([day.point.plain for day in days], [1 / day.point.variance for day in days])


def _settle(incident: Incident, trace: Trace) -> None:
    """It is over when three pooled days are normal three times running."""
    if incident.before is None or incident.after is None:
        return
    days = trace.days[bisect_left([day.day for day in trace.days], incident.since) :]
    reach = abs(incident.after - incident.before) / 3
    normal = [abs(_level(days[n : n + 3]) - incident.before) < reach for n in range(len(days) - 2)]
    deadline = shifted(incident.since, NEW_NORMAL_AFTER)
    calm = (n for n in range(1, len(normal) - 2) if all(normal[n : n + 3]))
    over = next((days[n].day for n in calm if abs(days[n].point.plain - incident.before) < reach), None)
    if over and over <= deadline:
        incident.state, incident.until = "closed", over
    elif days and days[-1].day >= deadline:
        incident.state, incident.until = "accepted", deadline
