"""The incidents that the store remembers, and the user's edits to them."""

import time
from typing import Literal

import msgspec

from drifter.base.errors import UsageError, suggest
from drifter.history.changes.incidents import EVERY_CLIENT, EVERY_KIND, Incident, next_id
from drifter.history.changes.metrics import BY_KIND
from drifter.history.days import shifted, today
from drifter.history.store import Store

KINDS = (*BY_KIND, "subagent-model", "server-down", "blind", EVERY_KIND)
_OVERDUE_SECONDS = 3 * 86400


def read_incidents(store: Store) -> list[Incident]:
    return msgspec.json.decode(store.note("incidents") or b"[]", type=list[Incident])


def write_incidents(store: Store, incidents: list[Incident]) -> None:
    store.keep("incidents", msgspec.json.encode(incidents))


def end_incident(store: Store, number: int, state: Literal["closed", "dismissed"]) -> None:
    with store.writing():
        incidents = read_incidents(store)
        incident = find_incident(incidents, number)
        incident.state, incident.until = state, incident.until or today()
        write_incidents(store, incidents)
        store.changed()


def find_incident(incidents: list[Incident], number: int) -> Incident:
    for incident in incidents:
        if incident.id == number:
            return incident
    raise UsageError(f"There is no incident {number}. See `drifter history incident list`.")


def add_incident(store: Store, kind: str, since: str, until: str | None) -> None:
    if kind not in KINDS:
        raise UsageError(f"`{kind}` is not a kind of incident. {suggest(kind, KINDS)}")
    if since > shifted(today(), 1):
        raise UsageError(f"{since} is in the future. Give the first day of the incident.")
    if until and until <= since:
        raise UsageError("--until is the first day after the incident, so it must come after its start.")
    with store.writing():
        incidents = read_incidents(store)
        added = Incident(next_id(incidents), kind, since, until, text="added by hand", client=EVERY_CLIENT)
        if until:
            added.state = "closed"
        write_incidents(store, [*incidents, added])
        store.changed()


def attention(store: Store) -> str:
    """One line if something needs a look, from what is stored alone."""
    if incidents := [incident for incident in read_incidents(store) if incident.state == "open"]:
        kinds = ", ".join(dict.fromkeys(incident.kind for incident in incidents))
        return f"drifter: {kinds} since {min(incident.since for incident in incidents)}"
    last = store.note("checked at")
    if last and time.time() - last > _OVERDUE_SECONDS:
        return "drifter: no check for over 3 days"
    return ""
