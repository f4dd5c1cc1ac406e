"""The incidents that the store remembers, and the user's edits to them."""

import time
from datetime import date

import msgspec

from drifter.base.errors import UsageError, suggest
from drifter.history.incidents import Incident, next_id, shifted
from drifter.history.metrics import METRICS
from drifter.history.store import Store

KINDS = (*(metric.kind for metric in METRICS), "subagent-model", "blind", "all")


def read_incidents(store: Store) -> list[Incident]:
    return msgspec.json.decode(store.note("incidents") or b"[]", type=list[Incident])


def write_incidents(store: Store, incidents: list[Incident]) -> None:
    store.keep("incidents", msgspec.json.encode(incidents))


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
    if since > shifted(date.today().isoformat(), 1):
        raise UsageError(f"{since} is in the future. Give the first day of the incident.")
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
