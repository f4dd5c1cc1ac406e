"""What a reader needs to know of an incident: its size, its cost, its cause, and what to do next."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from drifter.base.text import amount, count
from drifter.history.changes.incidents import Incident
from drifter.history.changes.traces import Trace
from drifter.history.days import NEVER, shifted
from drifter.history.quotes import Quotes
from drifter.history.rows import short
from drifter.history.store import Store

ABOUT_A_SERVER = ("server-errors", "server-tool-errors", "server-unused", "server-tool-unused", "server-down")
_ABOUT_ERRORS = ("tool-errors", "server-errors", "server-tool-errors", "server-down")
_STREAM = "client = :client AND script = :script"
_DURING = f"{_STREAM} AND day >= :since AND day < :until"
_ITS_CALLS = "calls JOIN outcomes USING (id) WHERE :scope IN (server, '') AND :key IN (tool, '')"
_MEANS = "avg(CASE WHEN day < :since THEN {0} END), avg(CASE WHEN day >= :since THEN {0} END)"
_NOTABLE = 0.125  # of a size
_TOPICS = {
    "cache": "cach",
    "model": "model|haiku",
    "context": "context|prompt|skill",
    "tool": "tool|mcp",
    "server": "mcp",
    "approvals": "permission|approv",
    "cut": "token",
}


def measure(store: Store, incident: Incident, trace: Trace) -> None:
    metric, before = trace.metric, incident.before or 0
    was, now = amount(before, metric.is_rate), amount(incident.after or 0, metric.is_rate)
    incident.text = f"{trace.title} went from {was} to {now}"
    excess = sum((day.point.plain - before) * day.trials for day in trace.days if incident.covers(day.day))
    if metric.cost:
        incident.cost = f"about {abs(excess):,.0f} {'more' if excess > 0 else 'fewer'} {metric.cost} than usual"
    if incident.kind.endswith("cache-misses"):
        misses = f"FROM recent_responses WHERE {_DURING} AND cached > 2 * read AND after != 'cold'"
        again = store.one(f"SELECT avg(input + written) {misses}", **_values(incident)) or 0
        incident.cost += f", which sent {excess * again:,.0f} tokens again at the full price"
    if incident.kind == "context-jump":
        incident.details += _context_parts(store, incident)


def explain(store: Store, incident: Incident, sources: Sequence[Path]) -> None:
    first_days = _values(incident) | {"until": shifted(incident.since, 3)}
    commonest = f"SELECT version FROM responses WHERE {_DURING} GROUP BY 1 ORDER BY count(*) DESC"
    incident.version = store.one(commonest, **first_days) or None
    if incident.kind == "server-errors":
        incident.details += _by_tool(store, incident)
    if incident.kind in _ABOUT_ERRORS:
        incident.details += _commonest_error(store, incident)
    if incident.client == "claude-code":
        incident.details += _release_notes(sources, incident)
    if incident.kind in ABOUT_A_SERVER:
        incident.details += _way_to_test(store, incident)


def _values(incident: Incident) -> dict[str, object]:
    span = {"since": incident.since, "until": incident.until or NEVER}
    return span | {"scope": incident.scope, "key": incident.key} | incident.stream._asdict()


def _context_parts(store: Store, incident: Incident) -> Iterator[str]:
    starts = f"""SELECT {_MEANS.format("input + written + read")} FROM recent_responses
        WHERE {_STREAM} AND after = 'start' AND NOT side GROUP BY project"""
    moved = [abs(new / old - 1) > _NOTABLE for old, new in store.rows(starts, **_values(incident)) if old and new]
    yield f"It moved in {sum(moved)} of {count(len(moved), 'project')}."
    parts = (
        f"SELECT detail, {_MEANS.format('value')} FROM recent_events WHERE {_STREAM} AND kind = 'context' GROUP BY 1"
    )
    for part, old, new in store.rows(parts, **_values(incident)):
        old, new = old or 0, new or 0
        if abs(new - old) > _NOTABLE * old:
            yield f"Its {part.replace('_', ' ')} went from {old:,.0f} to {new:,.0f} bytes."


def _by_tool(store: Store, incident: Incident) -> Iterator[str]:
    query = f"SELECT tool, avg(state = 'error') FROM {_ITS_CALLS} AND {_DURING} GROUP BY 1 ORDER BY 2 DESC LIMIT 5"
    tools = store.rows(query, **_values(incident))
    if len(tools) > 1:
        yield f"By tool: {', '.join(f'`{tool}` {share:.0%}' for tool, share in tools)}."


def _commonest_error(store: Store, incident: Incident) -> Iterator[str]:
    """The store keeps incidents and must hold no text, so this points at the error and does not quote it."""
    query = f"""SELECT count(*), sum(count(*)) OVER (), session, max(time) FROM {_ITS_CALLS}
        AND {_DURING} AND cause IS NOT NULL GROUP BY cause ORDER BY 1 DESC LIMIT 1"""
    for alike, errors, session, time in store.rows(query, **_values(incident)):
        if 4 * alike >= errors:
            yield f"{alike} of its {errors} errors are alike: `drifter history show {_turn_at(store, session, time)}`"


def _way_to_test(store: Store, incident: Incident) -> Iterator[str]:
    """A turn in which the server still worked is a recording to hold it to."""
    query = f"""SELECT session, time FROM {_ITS_CALLS} AND client = :client AND NOT side AND state = 'ok'
        AND day < :since ORDER BY time DESC LIMIT 1"""
    for session, time in store.rows(query, **_values(incident)):
        yield f"To test the server: `drifter history task {_turn_at(store, session, time)}`, then `drifter verify`"


def _turn_at(store: Store, session: str, time: float) -> str:
    turn = Quotes(store).turn_at(session, time)
    return f"{short(session)} --turn {turn}" if turn else short(session)


def _release_notes(sources: Sequence[Path], incident: Incident) -> list[str]:
    word = incident.kind.removeprefix("loop-").partition("-")[0]
    heading = rf"^#+ {re.escape(incident.version or '?')}\s*$"
    for path in filter(Path.is_file, (source / "cache/changelog.md" for source in sources)):
        text = path.read_text(encoding="utf-8", errors="replace")
        if section := re.search(rf"{heading}(.*?)(?=^#|\Z)", text, re.M | re.S):
            lines = [line for line in section[1].splitlines() if re.search(_TOPICS.get(word, word), line, re.I)]
            return [f"Release note: {line.strip('-* ')}" for line in lines[:3]]
    return []
