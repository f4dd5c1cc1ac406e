"""What a reader needs to know of an incident: its size, its cost, the client's version and its release notes."""

import re
from collections.abc import Sequence
from pathlib import Path

from drifter.base.text import amount, count
from drifter.history.incidents import Incident, shifted
from drifter.history.metrics import Trace
from drifter.history.store import Store

_TOPICS = {
    "cache": "cach",
    "model": "model|haiku",
    "context": "context|prompt|skill",
    "tool": "tool|mcp",
    "cut": "token",
}


def described(store: Store, incident: Incident, trace: Trace, sources: Sequence[Path]) -> Incident:
    before, after = incident.before or 0, incident.after or 0
    incident.text = f"{trace.title} went from {amount(before, trace.is_rate)} to {amount(after, trace.is_rate)}"
    span = {"since": incident.since, "until": incident.until or "9999"}
    commonest = (
        "SELECT version FROM recent_responses WHERE day >= :since AND day < :until GROUP BY 1 ORDER BY count(*) DESC"
    )
    incident.version = store.one(commonest, since=incident.since, until=shifted(incident.since, 3))
    excess = sum((day.point.plain - before) * day.trials for day in trace.days if incident.covers(day.day))
    if trace.metric.cost:
        incident.cost = f"about {abs(excess):,.0f} {'more' if excess > 0 else 'fewer'} {trace.metric.cost} than usual"
    if incident.kind.endswith("cache-misses"):
        missed = (
            "SELECT avg(written) FROM recent_responses WHERE day >= :since AND day < :until AND cached > 2 * "
            "read AND after != 'cold'"
        )
        incident.cost += f", which wrote {excess * (store.one(missed, **span) or 0):,.0f} tokens to the cache again"
    if incident.kind == "context-jump":
        incident.details += _context_parts(store, incident.since)
    incident.details += _release_notes(sources, incident)
    return incident


def _context_parts(store: Store, since: str) -> list[str]:
    means = "avg(CASE WHEN day < :since THEN {0} END), avg(CASE WHEN day >= :since THEN {0} END)"
    starts = (
        f"SELECT {means.format('input + written + read')} FROM recent_responses WHERE after = 'start' AND NOT "
        "side GROUP BY project"
    )
    moved = [abs(new / old - 1) > 0.125 for old, new in store.rows(starts, since=since) if old and new]
    parts = store.rows(
        f"SELECT detail, {means.format('value')} FROM recent_events WHERE kind = 'context' GROUP BY 1", since=since
    )
    changed = [
        (part, old or 0, new or 0) for part, old, new in parts if abs((new or 0) - (old or 0)) > 0.125 * (old or 0)
    ]
    sizes = [f"Its {part.replace('_', ' ')} went from {old:,.0f} to {new:,.0f} bytes." for part, old, new in changed]
    return [f"It moved in {sum(moved)} of {count(len(moved), 'project')}.", *sizes]


def _release_notes(sources: Sequence[Path], incident: Incident) -> list[str]:
    word = incident.kind.removeprefix("loop-").partition("-")[0]
    for path in (source / "cache/changelog.md" for source in sources):
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        if section := re.search(rf"^#+ {re.escape(incident.version or '?')}\s*$(.*?)(?=^#|\Z)", text, re.M | re.S):
            lines = [
                line.strip("-* ") for line in section[1].splitlines() if re.search(_TOPICS.get(word, word), line, re.I)
            ]
            return [f"Release note: {line}" for line in lines[:3]]
    return []
