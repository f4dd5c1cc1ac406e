"""`history check`: new incidents, each told once, with its cost and the client's version."""

import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError, suggest
from drifter.base.text import amount, count
from drifter.history.incidents import Incident, next_id, scan, shifted
from drifter.history.metrics import METRICS, Trace, traces
from drifter.history.store import Store

KINDS = (*(metric.kind for metric in METRICS), "subagent-model", "blind", "all")
_NEEDED = {"read": "cache counts", "output": "token counts", "thinking": "thinking counts", "effort": "the effort"}
_TOPICS = {
    "cache": "cach",
    "model": "model|haiku",
    "context": "context|prompt|skill",
    "tool": "tool|mcp",
    "cut": "token",
}


class Checked(Struct):
    alerts: list[Incident]  # those that are new
    open: list[Incident]
    days: int


def read_incidents(store: Store) -> list[Incident]:
    return msgspec.json.decode(store.note("incidents") or b"[]", type=list[Incident])


def write_incidents(store: Store, incidents: list[Incident]) -> None:
    store.keep("incidents", msgspec.json.encode(incidents))


def check(store: Store, today: str, sources: Sequence[Path], unreadable: list[str], *, record: bool = True) -> Checked:
    """Without `record`, all of the past is judged afresh and nothing is remembered."""
    with store.writing():
        incidents, alerts = read_incidents(store) if record else [], []
        basis = f"{today}/{store.note('changes')}/{len(unreadable)}"
        if not record or store.note("checked") != basis:
            alerts = [_described(store, *found, sources) for found in scan(traces(store, today), incidents)]
            for kind, key, text in (*_blindness(store, unreadable), *_substitutions(store, today)):
                if not any((one.kind, one.key) == (kind, key) for one in incidents):
                    number = next_id(incidents)
                    alerts.append(Incident(number, kind, today, today, "closed", key=key, text=text))
                    alerts[-1].version = store.one("SELECT version FROM responses ORDER BY time DESC LIMIT 1")
                    incidents.append(alerts[-1])
            store.keep("days", store.one("SELECT count(DISTINCT day) FROM recent_responses"))
        if record:
            write_incidents(store, incidents)
            store.keep("checked", basis)
            store.keep("checked at", time.time())
        return Checked(alerts, [one for one in incidents if one.state == "open"], store.note("days"))


def _described(store: Store, incident: Incident, trace: Trace, sources: Sequence[Path]) -> Incident:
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


def _blindness(store: Store, unreadable: list[str]) -> Iterator[tuple[str, str, str]]:
    """Signs that the format has changed, so that silence from the metrics means nothing."""
    advice = "so checks may be blind. Upgrade Drifter"
    shares = ", ".join(f"avg({name} IS NOT NULL)" for name in _NEEDED)
    versions = store.rows(
        f"SELECT version, {shares} FROM recent_responses WHERE NOT side GROUP BY 1 HAVING count(*) >= 50 ORDER BY "
        "min(time)"
    )
    for column, what in enumerate(_NEEDED.values(), 1):
        if len(versions) > 1 and versions[-1][column] < 0.1 and max(row[column] for row in versions[-4:-1]) >= 0.9:
            yield "blind", what, f"version {versions[-1][0]} no longer logs {what}, {advice}"
    newest = store.rows(
        "SELECT lines, bad, responses, modified FROM files WHERE is_main AND lines >= 40 ORDER BY modified DESC LIMIT 3"
    )
    if newest and all(10 * bad > lines or not responses for lines, bad, responses, _ in newest):
        yield (
            "blind",
            time.strftime("%Y-%m", time.gmtime(newest[0][3])),
            f"the newest transcripts cannot be understood, {advice}",
        )
    if unreadable:
        yield (
            "blind",
            unreadable[0],
            f"{count(len(unreadable), 'transcript')} cannot be opened. Check their permissions",
        )


def _substitutions(store: Store, today: str) -> Iterator[tuple[str, str, str]]:
    """Subagents that were served by another model than was asked for. An alias stands for its family."""
    query = (
        "SELECT DISTINCT asked_model, resolved_model, served FROM recent_calls JOIN (SELECT DISTINCT agent_id, "
        "model AS "
        "served FROM recent_responses WHERE side) USING (agent_id) WHERE day >= :first"
    )
    for *wanted, served in store.rows(query, first=shifted(today, -7)):
        for name in (one.removesuffix("[1m]") for one in wanted if one and one != "inherit"):
            if name not in served:
                yield "subagent-model", f"{name}/{served}", f"a subagent asked for `{name}` and got `{served}`"


def edit_incident(store: Store, number: int, state: str, today: str) -> Incident:
    with store.writing():
        incidents = read_incidents(store)
        incident = find_incident(incidents, number)
        incident.state, incident.until = "dismissed" if state == "dismiss" else "closed", incident.until or today
        write_incidents(store, incidents)
    return incident


def find_incident(incidents: list[Incident], number: int) -> Incident:
    for incident in incidents:
        if incident.id == number:
            return incident
    raise UsageError(f"There is no incident {number}. See `drifter history incident list`.")


def add_incident(store: Store, kind: str, since: str, until: str | None) -> Incident:
    if kind not in KINDS:
        raise UsageError(f"`{kind}` is not a kind of incident. {suggest(kind, KINDS)}")
    if until and until <= since:
        raise UsageError("--until is the first day after the incident, so it must come after its start.")
    with store.writing():
        incidents = read_incidents(store)
        number = next_id(incidents)
        incidents.append(Incident(number, kind, since, until, "closed" if until else "open", text="added by hand"))
        write_incidents(store, incidents)
    return incidents[-1]


def attention(store: Store) -> str:
    """One line if something needs a look, from what is stored alone."""
    if found := [one for one in read_incidents(store) if one.state == "open"]:
        return f"drifter: {', '.join(dict.fromkeys(one.kind for one in found))} since {min(one.since for one in found)}"
    last = store.note("checked at")
    return "drifter: no check for over 3 days" if last and time.time() - last > 3 * 86400 else ""


def is_due(store: Store, what: str, hours: float) -> bool:
    """True at most once in this long."""
    if due := time.time() - (store.note(what) or 0) > hours * 3600:
        store.keep(what, time.time())
    return due
