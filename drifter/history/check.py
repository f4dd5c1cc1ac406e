"""`history check`: new incidents, each told once, with its cost and the client's version."""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from drifter.history.describe import described
from drifter.history.incidents import Incident, next_id, scan
from drifter.history.ledger import read_incidents, write_incidents
from drifter.history.metrics import traces
from drifter.history.store import Store
from drifter.history.symptoms import blindness, substitutions


class Checked(Struct):
    alerts: list[Incident]  # those that are new
    open: list[Incident]
    days: int


def check(store: Store, today: str, sources: Sequence[Path], unreadable: list[str], *, record: bool = True) -> Checked:
    """Without `record`, all of the past is judged afresh and nothing is remembered."""
    with store.writing():
        incidents, alerts = read_incidents(store) if record else [], []
        basis = f"{today}/{store.note('changes')}/{len(unreadable)}"
        if not record or store.note("checked") != basis:
            alerts = [described(store, *found, sources) for found in scan(traces(store, today), incidents)]
            for kind, key, text in (*blindness(store, unreadable), *substitutions(store, today)):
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
