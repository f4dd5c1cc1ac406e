"""What is followed from day to day. A new metric is one more entry in METRICS."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from drifter.history.store import Store
from drifter.stats.change import AMOUNT, RATE, Scale
from drifter.stats.points import Point, clustered_amounts, clustered_rates

WINDOW = 120  # days of use
_LEAST_IN_A_SHARE = 20


class Metric(NamedTuple):
    kind: str
    title: str  # may name a {scope} and a {key}, which can be private
    query: str  # gives day, session, scope, key, total and trials, once for each session and day
    direction: int  # that which alerts: up, down, or 0 for both
    points: float  # the least change that matters, in its own units
    ratio: float  # and as a factor
    form: str = "rate"  # or share (of a scope's trials), amount, or level (an amount, set against its key's usual one)
    cost: str = ""  # what an excess is counted in

    @property
    def is_rate(self) -> bool:
        return self.form in ("rate", "share")

    @property
    def scale(self) -> Scale:
        return RATE if self.is_rate else AMOUNT


def _of(
    table: str, total: str, where: str = "NOT side", scope: str = "''", key: str = "''", trials: str = "count(*)"
) -> str:
    return (
        f"SELECT day, session, {scope}, {key}, sum({total}), {trials} FROM recent_{table} "
        f"WHERE {where} GROUP BY 1, 2, 3, 4"
    )


_THREAD = "CASE WHEN side THEN 'subagents' ELSE 'the main thread' END"
_THINKING = _of("responses", "coalesce(thinking, thinking_guess)", scope="model")
_REQUESTS = """SELECT day, session, '', '', sum(failed), count(*) FROM (
    SELECT day, session, 0 AS failed FROM recent_responses
    UNION ALL SELECT day, session, 1 FROM recent_events WHERE kind LIKE '% request') GROUP BY 1, 2"""
_HOOKED = """SELECT day, session, '', '', min(sum(hook), sum(1 - hook)), sum(1 - hook) FROM (
    SELECT day, session, 0 AS hook FROM recent_calls
    UNION ALL SELECT day, session, 1 FROM recent_events WHERE kind = 'tool hook') GROUP BY 1, 2"""
_RECENT = {"responses": "responses", "calls": "calls LEFT JOIN outcomes USING (id)", "events": "events"}
_TIER = "CASE WHEN written_1h > 0 THEN '1 hour' ELSE '5 minutes' END"
_WARM = "cached > 0 AND read IS NOT NULL AND after = "

# fmt: off
METRICS = (
    Metric("cache-misses", "new prompts that miss the cache",
           _of("responses", "read < written", f"NOT side AND {_WARM}'prompt'"), 1, 0.02, 2, cost="misses"),
    Metric("loop-cache-misses", "tool-loop turns in {scope} that miss the cache",
           _of("responses", "2 * read < cached", f"{_WARM}'loop'", _THREAD), 1, 0.01, 2, cost="misses"),
    Metric("model-swap", "responses from `{key}`",
           _of("responses", "1", key="model"), 1, 0.1, 1.5, "share", "responses"),
    Metric("effort-change", "responses at `{key}` effort",
           _of("responses", "1", "NOT side AND effort IS NOT NULL", key="effort"), 1, 0.4, 2, "share"),
    Metric("cache-tier-change", "cache writes that last {key}",
           _of("responses", "1", "NOT side AND written > 0 AND written_1h IS NOT NULL", key=_TIER), 1, 0.4, 2, "share"),
    Metric("context-jump", "tokens at the start of a session",
           _of("responses", "input + written + read", "NOT side AND after = 'start' AND input + written + read > 0",
               key="project"), 0, 1000, 1.25, "level", "tokens"),
    Metric("thinking-drop", "thinking tokens per response of `{scope}`", _THINKING, -1, 30, 1.6, "amount", "tokens"),
    Metric("thinking-rise", "thinking tokens per response of `{scope}`", _THINKING, 1, 60, 2, "amount", "tokens"),
    Metric("tool-errors", "tool calls that fail",
           _of("calls", "state = 'error'", "state IN ('ok', 'error')"), 1, 0.04, 1.5, cost="failed calls"),
    Metric("tool-swap", "calls to `{key}`, among those to {scope}",
           _of("calls", "1", "1", "CASE server WHEN '' THEN 'built-in tools' ELSE server END", "tool"),
           1, 0.1, 2.5, "share", "calls"),
    Metric("hook-failures", "hook runs that fail",
           _of("events", "min(value, out_of)", "kind LIKE '% hook'", "kind", trials="sum(out_of)"),
           1, 0.1, 2, cost="failed runs"),
    Metric("hook-coverage", "tool calls that run a hook", _HOOKED, -1, 0.3, 2),
    Metric("request-failures", "requests that fail or are retried", _REQUESTS, 1, 0.01, 2, cost="requests"),
    Metric("cut-short", "responses that are cut short or refused",
           _of("responses", "coalesce(stop, '') IN ('max_tokens', 'refusal')"), 1, 0.005, 3, cost="responses"),
)
# fmt: on


class Day(NamedTuple):
    day: str
    point: Point
    trials: float
    sessions: int


class Trace(Struct):
    metric: Metric
    scope: str
    key: str
    days: list[Day]

    @property
    def title(self) -> str:
        return self.metric.title.format(scope=self.scope, key=self.key)


Sessions = dict[str, list[tuple[float, float]]]  # by day: each session's total and trials


def traces(store: Store, today: str) -> list[Trace]:
    """Over whole UTC days, leaving out the sessions that scripts started."""
    days = "SELECT DISTINCT day FROM responses WHERE day < :today ORDER BY day DESC LIMIT :most"
    first = store.one(f"SELECT min(day) FROM ({days})", today=today, most=WINDOW)
    for table, source in _RECENT.items():
        recent = f"SELECT * FROM {source} WHERE day >= :first AND day < :today AND NOT script"
        store.rows(f"DROP TABLE IF EXISTS temp.recent_{table}")
        store.rows(f"CREATE TEMP TABLE recent_{table} AS {recent}", first=first, today=today)
    results = {query: store.rows(query) for query in {metric.query for metric in METRICS}}
    return [
        trace
        for metric in METRICS
        for trace in _traces(metric, [row for row in results[metric.query] if row[4] is not None and row[5]])
    ]


def _traces(metric: Metric, rows: list[tuple[str, str, str, str, float, float]]) -> Iterator[Trace]:
    groups: dict[tuple[str, str], Sessions] = defaultdict(lambda: defaultdict(list))
    if metric.form == "share":
        wholes: dict[str, dict[tuple[str, str], float]] = defaultdict(lambda: defaultdict(float))
        parts: dict[tuple[str, str], dict[tuple[str, str], float]] = defaultdict(dict)
        for day, session, scope, key, total, _ in rows:
            wholes[scope][day, session] += total
            parts[scope, key][day, session] = total
        for group, own in parts.items():
            for (day, session), trials in wholes[group[0]].items() if sum(own.values()) >= _LEAST_IN_A_SHARE else ():
                groups[group][day].append((own.get((day, session), 0), trials))
    else:
        factors = _levelling(rows) if metric.form == "level" else {}
        for day, _, scope, key, total, trials in rows:
            groups[scope, ""][day].append((total * factors.get(key, 1), trials))
    for (scope, key), sessions in sorted(groups.items()):
        clusters = list(sessions.values())
        found = clustered_rates(clusters) if metric.is_rate else clustered_amounts(clusters, metric.points)
        days = (Day(day, point, *_sizes(sessions[day])) for day, point in zip(sessions, found, strict=True))
        yield Trace(metric, scope, key, sorted(days))


def _sizes(sessions: list[tuple[float, float]]) -> tuple[float, int]:
    return sum(trials for _, trials in sessions), len(sessions)


def _levelling(rows: list[tuple[str, str, str, str, float, float]]) -> dict[str, float]:
    """Factors that bring each key to one level, going by its first sessions, so that the mix of keys cannot alert."""
    seen: dict[str, list[float]] = defaultdict(list)
    for _, _, _, key, total, trials in sorted(rows):
        seen[key].append(total / trials)
    usual = {key: median(values[:10]) for key, values in seen.items()}
    level = median(usual.values()) if usual else 0
    return {key: level / own for key, own in usual.items()}
