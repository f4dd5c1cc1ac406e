"""Finding the stretches of days in which a metric was off, and keeping them out of what counts as usual. Pure.

A trace is walked day by day, as if it were checked after each. A day joins the *usual* ones unless an incident covers
it. When the last few usual days are unlike those before them, by enough evidence and by enough to matter, that is a new
incident. So a lasting fault never becomes the baseline, until it has lasted for a month.
"""

import math
from bisect import bisect_left
from statistics import fmean
from typing import Literal

from msgspec import Struct

from drifter.history.changes.metrics import Metric
from drifter.history.changes.traces import Day, Stream, Trace
from drifter.history.days import shifted
from drifter.stats.change import Series

LEAST_DAYS, MEMORY, NEW_NORMAL_AFTER = 5, 28, 30
LEAST_SESSIONS = 3  # since the onset; fewer say more about those sessions than about the client
FALSE_ALERTS = 0.05  # over all the traces together
EVERY_CLIENT, EVERY_KIND = "all", "all"
_SLACK_DAYS = 3  # by which two datings of one change may differ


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
    client: str = "claude-code"
    script: bool = False

    @property
    def stream(self) -> Stream:
        return Stream(self.client, self.script)

    def covers(self, day: str, slack: int = 0) -> bool:
        return shifted(self.since, -slack) <= day and (self.until is None or day < self.until)

    def falls_after(self, day: str) -> bool:
        return self.state != "dismissed" and (self.until is None or self.until >= day)

    def is_of(self, trace: Trace) -> bool:
        return (self.kind, self.stream, self.scope, self.key) == (
            trace.metric.kind,
            trace.stream,
            trace.scope,
            trace.key,
        )

    def bears_on(self, trace: Trace) -> bool:
        if self.client != EVERY_CLIENT and self.stream != trace.stream:
            return False
        # When one share rises the others fall, so none of that scope is usual.
        shares_the_key = self.key in (trace.key, "") or trace.metric.form == "share"
        kinds = (trace.metric.kind, EVERY_KIND, *trace.metric.part_of)
        return self.kind in kinds and self.scope in (trace.scope, "") and shares_the_key


def next_id(incidents: list[Incident]) -> int:
    return 1 + max((incident.id for incident in incidents), default=0)


def evidence_needed(traces: list[Trace]) -> float:
    judged = sum(len(trace.days) > LEAST_DAYS for trace in traces)
    return math.log(max(1, judged) / FALSE_ALERTS)


def scan(traces: list[Trace], incidents: list[Incident]) -> list[tuple[Incident, Trace]]:
    """Returns the new incidents, which are added to `incidents`."""
    bar, found = evidence_needed(traces), []
    for trace in traces:
        known = [one for one in incidents if one.bears_on(trace)]
        for incident in known:
            if incident.state == "open" and incident.is_of(trace):
                _settle(incident, trace)
        while new := first_unexplained(trace, known, bar):
            new.id = next_id(incidents)
            _settle(new, trace)
            known.append(new)
            incidents.append(new)
            found.append((new, trace))
    return sorted(found, key=lambda pair: pair[0].since)


def first_unexplained(trace: Trace, known: list[Incident], bar: float) -> Incident | None:
    real = [one for one in known if one.state != "dismissed"]
    usual: list[Day] = []
    series = Series(trace.metric.scale)
    for index, day in enumerate(trace.days):
        covering = next((one for one in real if one.covers(day.day)), None)
        if covering and covering.state != "accepted":
            continue
        if covering and usual and usual[-1].day < covering.since:  # the new normal starts here
            usual, series = [], Series(series.scale)
        usual.append(day)
        # The plain test of size comes first, since it is far cheaper than the evidence.
        if covering or len(usual) <= LEAST_DAYS or not _stands_out(trace.metric, usual):
            continue
        for one in usual[len(series.points) :]:
            series.add(one.point)
        shift = series.against_recent(LEAST_DAYS, MEMORY)
        if not (shift and shift.evidence >= bar and trace.metric.matters(shift.before, shift.after)):
            continue
        if sum(one.sessions for one in usual[shift.onset :]) >= LEAST_SESSIONS:
            incident = _dated(trace, usual, trace.days[index + 1 : index + 8], shift.onset)
            if not any(_is_the_same(one, incident) for one in known):
                return incident
    return None


def _is_the_same(known: Incident, new: Incident) -> bool:
    is_loosely_dated = known.state == "dismissed" or known.kind not in (new.kind, EVERY_KIND)
    return known.covers(new.since, slack=_SLACK_DAYS if is_loosely_dated else 0)


def _stands_out(metric: Metric, days: list[Day]) -> bool:
    earlier = [day.point.plain for day in days[-MEMORY - 1 : -1]]
    moved = days[-1].point.plain - sum(earlier) / len(earlier)
    return moved * metric.direction >= 0 and abs(moved) >= metric.points / 2


def _dated(trace: Trace, usual: list[Day], following: list[Day], onset: int) -> Incident:
    """Days after the alert, where there are any and they are still off, help to date it."""
    first = max(0, onset - MEMORY)
    days = usual[first:]
    before, after = _level(usual[first:onset]), _level(usual[onset:])
    if following and abs(_level(following) - after) < abs(_level(following) - before):
        days = days + following
    series = Series(trace.metric.scale, [day.point for day in days])
    latest = days.index(usual[-1])
    start = min(series.onset_after(max(1, latest - 14)), latest)
    incident = Incident(0, trace.metric.kind, days[start].day, scope=trace.scope, key=trace.key)
    incident.client, incident.script = trace.stream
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
    calm = (days[n] for n in range(1, len(normal) - 2) if all(normal[n : n + 3]))
    over = next((day.day for day in calm if abs(day.point.plain - incident.before) < reach), None)
    if over and over <= deadline:
        incident.state, incident.until = "closed", over
    elif days and days[-1].day >= deadline:
        incident.state, incident.until = "accepted", deadline
