"""`history check`: new incidents, each told once, and an honest word on what could not be judged."""

import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from drifter.base.errors import Exit
from drifter.base.text import sentence
from drifter.history.changes.coverage import coverage
from drifter.history.changes.describe import explain, measure
from drifter.history.changes.incidents import Incident, next_id, scan
from drifter.history.changes.ledger import read_incidents, write_incidents
from drifter.history.changes.metrics import METRICS
from drifter.history.changes.symptoms import blindness, dead_servers, substitutions
from drifter.history.changes.traces import Trace, traces
from drifter.history.changes.warnings import EarlyWarning, warnings
from drifter.history.store import Store
from drifter.history.sync import Synced


class Checked(Struct):
    alerts: list[Incident]  # those that are new
    open: list[Incident]
    days: int
    warnings: list[EarlyWarning] = []
    gaps: list[str] = []
    doubts: list[str] = []

    @property
    def exit(self) -> Exit:
        if self.alerts:
            return Exit.BEHAVIOR
        return Exit.INCONCLUSIVE if self.doubts or self.warnings else Exit.OK


def check(store: Store, today: str, sources: Sequence[Path], synced: Synced, *, record: bool = True) -> Checked:
    """Without `record`, all of the past is judged afresh and nothing is remembered."""
    if not record:
        return _judged(store, today, sources, synced, [])
    with store.writing():
        incidents = read_incidents(store)
        basis = f"{today}/{store.note('changes')}/{len(synced.unopened)}/{len(synced.unsupported)}"
        if store.note("checked") == basis:
            checked = msgspec.json.decode(store.note("found"), type=Checked)
            checked.alerts, checked.open = [], _open(incidents)
        else:
            checked = _judged(store, today, sources, synced, incidents)
            write_incidents(store, incidents)
            store.keep("checked", basis)
            store.keep("found", msgspec.json.encode(checked))
        store.keep("checked at", time.time())
    return checked


def _judged(store: Store, today: str, sources: Sequence[Path], synced: Synced, incidents: list[Incident]) -> Checked:
    alerts = []
    for incident, trace in scan(traces(store, today), incidents):
        measure(store, incident, trace)
        alerts.append(incident)
    blind, dead = list(blindness(store)), list(dead_servers(store, today))
    _close_the_recovered(incidents, dead, today)
    for symptom in (*blind, *substitutions(store, today), *dead):
        if not any(_tells_of(known, symptom) for known in incidents):
            symptom.id = next_id(incidents)
            incidents.append(symptom)
            alerts.append(symptom)
    for alert in alerts:
        explain(store, alert, sources)
    seen = coverage(store, synced, today)
    doubts = seen.doubts + [sentence(symptom.text) for symptom in blind]
    explained = {(one.kind, one.client, one.script) for one in incidents if one.covers(today) or one.until == today}
    early = [
        warning for warning in warnings(store, today) if (warning.kind, warning.client, warning.script) not in explained
    ]
    return Checked(alerts, _open(incidents), seen.days, early, seen.gaps, doubts)


def traces_of(store: Store, today: str, incidents: list[Incident]) -> dict[int, Trace]:
    """By the incident's id."""
    kinds = {incident.kind for incident in incidents}
    found = traces(store, today, tuple(metric for metric in METRICS if metric.kind in kinds))
    return {incident.id: trace for incident in incidents for trace in found if incident.is_of(trace)}


def _open(incidents: list[Incident]) -> list[Incident]:
    return [incident for incident in incidents if incident.state == "open"]


def _tells_of(known: Incident, symptom: Incident) -> bool:
    if symptom.kind != "server-down":
        return (known.kind, known.client, known.key) == (symptom.kind, symptom.client, symptom.key)
    is_of_the_server = known.kind in ("server-down", "server-errors") and known.scope == symptom.scope
    return is_of_the_server and known.stream == symptom.stream and (known.until or symptom.since) >= symptom.since


def _close_the_recovered(incidents: list[Incident], dead: list[Incident], today: str) -> None:
    still_dead = {(one.stream, one.scope) for one in dead}
    for incident in _open(incidents):
        if incident.kind == "server-down" and (incident.stream, incident.scope) not in still_dead:
            incident.state, incident.until = "closed", today
