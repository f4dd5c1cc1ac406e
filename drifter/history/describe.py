"""What a reader needs to know of an incident: its size, its cost, the client's version and its release notes."""

import re
from collections.abc import Sequence
from pathlib import Path

from drifter.base.text import amount, count
from drifter.history.incidents import Incident, shifted
from drifter.history.metrics import Trace
from drifter.history.store import Store

_DURING = "FROM recent_responses WHERE day >= :since AND day < :until"
_COMMONEST_VERSION = f"SELECT version {_DURING} GROUP BY 1 ORDER BY count(*) DESC"
_WRITTEN_BY_A_MISS = f"SELECT avg(written) {_DURING} AND cached > 2 * read AND after != 'cold'"
_MEANS = "avg(CASE WHEN day < :since THEN {0} END), avg(CASE WHEN day >= :since THEN {0} END)"
_STARTS = f"""SELECT {_MEANS.format("input + written + read")} FROM recent_responses
    WHERE after = 'start' AND NOT side GROUP BY project"""
_PARTS = f"SELECT detail, {_MEANS.format('value')} FROM recent_events WHERE kind = 'context' GROUP BY 1"
_NOTABLE = 0.125  # of a size
_TOPICS = {
    "cache": "cach",
    "model": "model|haiku",
    "context": "context|prompt|skill",
    "tool": "tool|mcp",
    "cut": "token",
}


def described(store: Store, incident: Incident, trace: Trace, sources: Sequence[Path]) -> Incident:
    before, after = incident.before or 0, incident.after or 0
    was, now = amount(before, trace.metric.is_rate), amount(after, trace.metric.is_rate)
    incident.text = f"{trace.title} went from {was} to {now}"
    incident.version = store.one(_COMMONEST_VERSION, since=incident.since, until=shifted(incident.since, 3))
    excess = sum((day.point.plain - before) * day.trials for day in trace.days if incident.covers(day.day))
    if trace.metric.cost:
        incident.cost = f"about {abs(excess):,.0f} {'more' if excess > 0 else 'fewer'} {trace.metric.cost} than usual"
    if incident.kind.endswith("cache-misses"):
        written = store.one(_WRITTEN_BY_A_MISS, since=incident.since, until=incident.until or "9999") or 0
        incident.cost += f", which wrote {excess * written:,.0f} tokens to the cache again"
    if incident.kind == "context-jump":
        incident.details += _context_parts(store, incident.since)
    incident.details += _release_notes(sources, incident)
    return incident


def _context_parts(store: Store, since: str) -> list[str]:
    moved = [abs(new / old - 1) > _NOTABLE for old, new in store.rows(_STARTS, since=since) if old and new]
    found = [f"It moved in {sum(moved)} of {count(len(moved), 'project')}."]
    for part, old, new in ((part, old or 0, new or 0) for part, old, new in store.rows(_PARTS, since=since)):
        if abs(new - old) > _NOTABLE * old:
            found.append(f"Its {part.replace('_', ' ')} went from {old:,.0f} to {new:,.0f} bytes.")
    return found


def _release_notes(sources: Sequence[Path], incident: Incident) -> list[str]:
    word = incident.kind.removeprefix("loop-").partition("-")[0]
    for path in (source / "cache/changelog.md" for source in sources):
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        if section := re.search(rf"^#+ {re.escape(incident.version or '?')}\s*$(.*?)(?=^#|\Z)", text, re.M | re.S):
            lines = [line for line in section[1].splitlines() if re.search(_TOPICS.get(word, word), line, re.I)]
            return [f"Release note: {line.strip('-* ')}" for line in lines[:3]]
    return []
