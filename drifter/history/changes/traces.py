"""From the store's rows to a point a day, for each metric.

The calls of one session go together, so the session is the unit within a day. Clients differ in every rate, and so do
the sessions that people type and those that scripts start: each such *stream* is followed apart from the others.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from drifter.history.changes.metrics import METRICS, Metric
from drifter.history.store import Store
from drifter.history.transcripts.clients import TITLES
from drifter.stats.points import Point, clustered_amounts, clustered_rates

WINDOW = 120  # days of use
_LEAST_TRIALS = 20  # of a key, for its share to be worth following
_RECENT = {
    "responses": "* FROM responses",
    "calls": "calls.*, state, cause, agent_id, resolved_model FROM calls LEFT JOIN outcomes USING (id)",
    "events": "* FROM events",
}


class Stream(NamedTuple):
    client: str
    script: bool

    @property
    def title(self) -> str:
        return TITLES.get(self.client, "every client") + ("'s scripted sessions" if self.script else "")


class Day(NamedTuple):
    day: str
    point: Point
    trials: float
    sessions: int


type Sessions = dict[str, list[tuple[float, float]]]  # by day: each session's total and trials


class Trace(Struct):
    metric: Metric
    stream: Stream
    scope: str
    key: str
    sessions: Sessions
    days: list[Day]

    @property
    def title(self) -> str:
        return self.metric.title.format(scope=self.scope, key=self.key)


class _Sum(NamedTuple):
    day: str
    session: str
    scope: str
    key: str
    total: float
    trials: float


def take_recent(store: Store, today: str) -> None:
    """Makes the tables `recent_responses`, `recent_calls` and `recent_events`, which hold whole days only."""
    days = "SELECT DISTINCT day FROM responses WHERE day < :today ORDER BY day DESC LIMIT :most"
    first = store.one(f"SELECT min(day) FROM ({days})", today=today, most=WINDOW)
    for table, source in _RECENT.items():
        recent = f"SELECT {source} WHERE day >= :first AND day < :today"
        store.rows(f"DROP TABLE IF EXISTS temp.recent_{table}")
        store.rows(f"CREATE TEMP TABLE recent_{table} AS {recent}", first=first, today=today)


def traces(store: Store, today: str, metrics: tuple[Metric, ...] = METRICS) -> list[Trace]:
    take_recent(store, today)
    projects = dict(store.rows("SELECT session, max(project) FROM recent_responses GROUP BY 1"))
    sums = {query: _by_stream(store, query) for query in {metric.query for metric in metrics}}
    return [
        trace_of(metric, stream, scope, key, sessions)
        for metric in metrics
        for stream, own in sorted(sums[metric.query].items())
        for (scope, key), sessions in sorted(_grouped(metric, own, projects).items())
    ]


def trace_of(metric: Metric, stream: Stream, scope: str, key: str, sessions: Sessions) -> Trace:
    days = sorted(sessions)
    clusters = [sessions[day] for day in days]
    points = clustered_rates(clusters) if metric.is_rate else clustered_amounts(clusters, metric.points)
    found = [
        Day(day, point, sum([trials for _, trials in own]), len(own))
        for day, point, own in zip(days, points, clusters, strict=True)
    ]
    return Trace(metric, stream, scope, key, sessions, found)


def _by_stream(store: Store, query: str) -> dict[Stream, list[_Sum]]:
    found: dict[tuple[str, int], list[_Sum]] = defaultdict(list)
    for row in store.rows(query):
        *_, total, trials = row
        if total is not None and trials:
            found[row[:2]].append(_Sum._make(row[2:]))
    return {Stream(client, bool(script)): sums for (client, script), sums in found.items()}


def _grouped(metric: Metric, sums: list[_Sum], projects: Mapping[str, str]) -> dict[tuple[str, str], Sessions]:
    """By scope and key."""
    if metric.form == "share":
        sums = list(_shares(sums))
    elif metric.form == "use":
        sums = list(_uses(sums, projects))
    elif metric.form == "level":
        sums = _levelled(sums)
    groups: dict[tuple[str, str], Sessions] = defaultdict(lambda: defaultdict(list))
    for day, _, scope, key, total, trials in sums:
        groups[scope, key][day].append((total, trials))
    return groups


def _common_parts(sums: list[_Sum]) -> Iterator[tuple[str, str, dict[tuple[str, str], float]]]:
    """Each scope and key that is worth following, with its totals by day and session."""
    parts: dict[tuple[str, str], dict[tuple[str, str], float]] = defaultdict(dict)
    for day, session, scope, key, total, _ in sums:
        parts[scope, key][day, session] = total
    for (scope, key), totals in parts.items():
        if sum(totals.values()) >= _LEAST_TRIALS:
            yield scope, key, totals


def _shares(sums: list[_Sum]) -> Iterator[_Sum]:
    wholes: dict[str, dict[tuple[str, str], float]] = defaultdict(lambda: defaultdict(float))
    for one in sums:
        wholes[one.scope][one.day, one.session] += one.total
    for scope, key, totals in _common_parts(sums):
        for place, whole in wholes[scope].items():
            yield _Sum(*place, scope, key, totals.get(place, 0), whole)


def _uses(sums: list[_Sum], projects: Mapping[str, str]) -> Iterator[_Sum]:
    """A week in a project that has no such server says nothing of that server."""
    wholes: dict[tuple[str, str], float] = defaultdict(float)
    for one in sums:
        wholes[one.day, one.session] += one.total
    for scope, key, totals in _common_parts([one for one in sums if one.scope]):
        first_days = {projects.get(session): day for day, session in sorted(totals, reverse=True)}
        for (day, session), whole in wholes.items():
            if day >= first_days.get(projects.get(session), "never"):
                yield _Sum(day, session, scope, key, totals.get((day, session), 0), whole)


def _levelled(sums: list[_Sum]) -> list[_Sum]:
    """Each key is brought to one level, going by its first sessions, so that the mix of keys cannot alert."""
    seen: dict[str, list[float]] = defaultdict(list)
    for one in sorted(sums):
        seen[one.key].append(one.total / one.trials)
    usual = {key: median(values[:10]) for key, values in seen.items()}
    level = median(usual.values())
    return [one._replace(key="", total=one.total * level / usual[one.key]) for one in sums]
