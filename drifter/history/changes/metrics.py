"""What is followed from day to day. A new metric is one more entry in METRICS."""

from typing import Literal, NamedTuple

from drifter.stats.change import AMOUNT, RATE, Scale

# rate:   a part of its own trials
# share:  a key's part of all the trials of its scope
# use:    a key's part of all the trials, in the projects that have used it, since they first did
# amount: a mean
# level:  a mean, set against the usual one of its key
type Form = Literal["rate", "share", "use", "amount", "level"]
UP, DOWN, EITHER = 1, -1, 0


class Metric(NamedTuple):
    kind: str
    title: str  # may name a {scope} and a {key}, which can be private
    query: str  # gives client, script, day, session, scope, key, total and trials
    direction: int  # that which alerts
    points: float  # the least change that matters, in its own units
    ratio: float  # and as a factor
    form: Form = "rate"
    cost: str = ""  # what an excess is counted in
    part_of: tuple[str, ...] = ()  # kinds that say the same more broadly, so that one alert is enough

    @property
    def is_rate(self) -> bool:
        return self.form in ("rate", "share", "use")

    @property
    def scale(self) -> Scale:
        return RATE if self.is_rate else AMOUNT

    def matters(self, before: float, after: float) -> bool:
        low, high = sorted((before, after))
        is_large = high - low >= self.points and high >= self.ratio * low
        return is_large and (after - before) * self.direction >= 0


def _sum(
    table: str, total: str, where: str = "NOT side", scope: str = "''", key: str = "''", trials: str = "count(*)"
) -> str:
    return (
        f"SELECT client, script, day, session, {scope}, {key}, sum({total}), {trials} FROM {table} "
        f"WHERE {where} GROUP BY day, session, script, 5, 6"
    )


_RESPONSES, _CALLS, _EVENTS = "recent_responses", "recent_calls", "recent_events"
_WHERE_AND_WHEN = "client, script, day, session"
_REQUESTS = f"""(SELECT {_WHERE_AND_WHEN}, 0 AS failed FROM recent_responses
    UNION ALL SELECT {_WHERE_AND_WHEN}, 1 FROM recent_events WHERE kind LIKE '% request')"""
_HOOKS = f"""(SELECT {_WHERE_AND_WHEN}, 0 AS hook FROM recent_calls
    UNION ALL SELECT {_WHERE_AND_WHEN}, 1 FROM recent_events WHERE kind = 'tool hook')"""
_THREAD = "CASE WHEN side THEN 'subagents' ELSE 'the main thread' END"
_TIER = "CASE WHEN written_1h > 0 THEN '1 hour' ELSE '5 minutes' END"
_ANSWERED = "state IN ('ok', 'error')"

WARM = "cached > 0 AND read IS NOT NULL"
PROMPT_MISS = "CASE client WHEN 'claude-code' THEN read < written ELSE 2 * read < cached END"
LOOP_MISS = "2 * read < cached"
_THINKING = _sum(_RESPONSES, "coalesce(thinking, thinking_guess)", scope="model")

METRICS = (
    Metric(
        "cache-misses",
        "new prompts that miss the cache",
        _sum(_RESPONSES, PROMPT_MISS, f"NOT side AND {WARM} AND after = 'prompt'"),
        UP, 0.02, 2, cost="misses",
    ),
    Metric(
        "loop-cache-misses",
        "tool-loop turns in {scope} that miss the cache",
        _sum(_RESPONSES, LOOP_MISS, f"{WARM} AND after = 'loop'", _THREAD),
        UP, 0.01, 2, cost="misses",
    ),
    Metric(
        "model-swap",
        "responses from `{key}`",
        _sum(_RESPONSES, "1", key="model"),
        UP, 0.1, 1.5, "share", "responses",
    ),
    Metric(
        "effort-change",
        "responses at `{key}` effort",
        _sum(_RESPONSES, "1", "NOT side AND effort IS NOT NULL", key="effort"),
        UP, 0.4, 2, "share",
    ),
    Metric(
        "cache-tier-change",
        "cache writes that last {key}",
        _sum(_RESPONSES, "1", "NOT side AND written > 0 AND written_1h IS NOT NULL", key=_TIER),
        UP, 0.4, 2, "share",
    ),
    Metric(
        "context-jump",
        "tokens at the start of a session",
        _sum(_RESPONSES, "input + written + read", "NOT side AND after = 'start' AND input + written + read > 0",
             key="project"),
        EITHER, 1000, 1.25, "level", "tokens",
    ),
    Metric("thinking-drop", "thinking tokens per response of `{scope}`", _THINKING, DOWN, 30, 1.6, "amount", "tokens"),
    Metric("thinking-rise", "thinking tokens per response of `{scope}`", _THINKING, UP, 60, 2, "amount", "tokens"),
    Metric(
        "output-change",
        "output tokens per response of `{scope}`",
        _sum(_RESPONSES, "output", scope="model"),
        EITHER, 60, 2, "amount", "tokens", ("thinking-drop", "thinking-rise"),
    ),
    Metric(
        "tool-errors",
        "tool calls that fail",
        _sum(_CALLS, "state = 'error'", _ANSWERED),
        UP, 0.04, 1.5, cost="failed calls",
    ),
    Metric(
        "server-errors",
        "calls to `{scope}` that fail",
        _sum(_CALLS, "state = 'error'", f"{_ANSWERED} AND server != ''", "server"),
        UP, 0.1, 2, cost="failed calls",
    ),
    Metric(
        "server-tool-errors",
        "calls to `{key}` of `{scope}` that fail",
        _sum(_CALLS, "state = 'error'", f"{_ANSWERED} AND server != ''", "server", "tool"),
        UP, 0.1, 2, cost="failed calls", part_of=("server-errors",),
    ),
    Metric(
        "approvals",
        "tool calls that are declined or wait for approval",
        _sum(_CALLS, "state = 'declined'", "state IS NOT NULL"),
        UP, 0.05, 2, cost="calls",
    ),
    Metric(
        "server-unused",
        "tool calls that go to `{scope}`",
        _sum(_CALLS, "1", "true", "server"),
        DOWN, 0.005, 5, "use", "calls",
    ),
    Metric(
        "server-tool-unused",
        "tool calls that go to `{key}` of `{scope}`",
        _sum(_CALLS, "1", "true", "server", "CASE server WHEN '' THEN '' ELSE tool END"),
        DOWN, 0.005, 5, "use", "calls", ("server-unused",),
    ),
    Metric(
        "tool-swap",
        "calls to `{key}`, among those to {scope}",
        _sum(_CALLS, "1", "true", "CASE server WHEN '' THEN 'built-in tools' ELSE server END", "tool"),
        UP, 0.1, 2.5, "share", "calls",
    ),
    Metric(
        "hook-failures",
        "hook runs that fail",
        _sum(_EVENTS, "min(value, out_of)", "kind LIKE '% hook'", "kind", trials="sum(out_of)"),
        UP, 0.1, 2, cost="failed runs",
    ),
    Metric(
        "hook-coverage",
        "tool calls that run a hook",
        f"SELECT {_WHERE_AND_WHEN}, '', '', min(sum(hook), sum(1 - hook)), sum(1 - hook) FROM {_HOOKS} "
        "GROUP BY day, session, script",
        DOWN, 0.3, 2,
    ),
    Metric(
        "request-failures",
        "requests that fail or are retried",
        _sum(_REQUESTS, "failed", "true"),
        UP, 0.01, 2, cost="requests",
    ),
    Metric(
        "cut-short",
        "responses that are cut short or refused",
        _sum(_RESPONSES, "coalesce(stop, '') IN ('max_tokens', 'refusal')"),
        UP, 0.005, 3, cost="responses",
    ),
)  # fmt: skip
BY_KIND = {metric.kind: metric for metric in METRICS}
