"""Trouble that needs no usual level to be seen against: a changed format, a swapped model, a dead server."""

import time
from collections.abc import Iterator
from itertools import groupby, takewhile
from operator import itemgetter

from drifter.base.text import count
from drifter.history.changes.incidents import LEAST_SESSIONS, Incident
from drifter.history.days import shifted
from drifter.history.store import Store
from drifter.history.transcripts.clients import TITLES

_NEEDED = {"read": "cache counts", "output": "token counts", "thinking": "thinking counts", "effort": "the effort"}
_ADVICE = "so checks may be blind. Upgrade Drifter"
_LEAST_FAILURES = 10  # in a row


def _symptom(kind: str, client: str, since: str, key: str, text: str) -> Incident:
    """It is told once for its key."""
    return Incident(0, kind, since, since, "closed", key=key, text=text, client=client)


def _day_of(modified: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(modified))


def blindness(store: Store) -> Iterator[Incident]:
    """Signs that a format has changed, so that silence from the metrics means nothing."""
    for client, title in TITLES.items():
        yield from _no_longer_logged(store, client)
        query = """SELECT lines, bad, responses, modified FROM files
            WHERE client = :client AND is_main AND lines >= 40 ORDER BY modified DESC LIMIT 3"""
        newest = store.rows(query, client=client)
        if newest and all(10 * bad > lines or not responses for lines, bad, responses, _ in newest):
            since = _day_of(newest[-1][3])
            yield _symptom(
                "blind", client, since, since[:7], f"the newest transcripts of {title} cannot be read, {_ADVICE}"
            )


def _no_longer_logged(store: Store, client: str) -> Iterator[Incident]:
    shares = ", ".join(f"avg({column} IS NOT NULL)" for column in _NEEDED)
    query = f"""SELECT version, min(day), {shares} FROM recent_responses
        WHERE client = :client AND NOT side GROUP BY 1 HAVING count(*) >= 50 ORDER BY min(time)"""
    versions = store.rows(query, client=client)[-4:]
    if len(versions) < 2:
        return
    *earlier, newest = versions
    for column, what in enumerate(_NEEDED.values(), 2):
        if newest[column] < 0.1 and max(version[column] for version in earlier) >= 0.9:
            yield _symptom("blind", client, newest[1], what, f"version {newest[0]} no longer logs {what}, {_ADVICE}")


def substitutions(store: Store, today: str) -> Iterator[Incident]:
    """Subagents that were served by another model than was asked for. An alias stands for its family."""
    query = """SELECT client, min(day), served, asked_model, resolved_model FROM recent_calls
        JOIN (SELECT DISTINCT agent_id, model AS served FROM recent_responses WHERE side) USING (agent_id)
        GROUP BY 1, 3, 4, 5 HAVING max(day) >= :first"""
    for client, since, served, *wanted in store.rows(query, first=shifted(today, -7)):
        for name in filter(None, wanted):
            name = name.removesuffix("[1m]")
            if name != "inherit" and name not in served:
                text = f"a subagent asked for `{name}` and got `{served}`"
                yield _symptom("subagent-model", client, since, f"{name}/{served}", text)


def dead_servers(store: Store, today: str) -> Iterator[Incident]:
    """Those whose every call fails, up to this minute, even if there is no day on which they worked."""
    query = """SELECT client, script, server, day, session, state FROM calls JOIN outcomes USING (id)
        WHERE server != '' AND state != 'declined' AND day >= :first ORDER BY 1, 2, 3, time DESC"""
    for (client, script, server), calls in groupby(store.rows(query, first=shifted(today, -30)), itemgetter(0, 1, 2)):
        failures = [(day, session) for *_, day, session, _ in takewhile(lambda call: call[-1] == "error", calls)]
        sessions = len({session for _, session in failures})
        if len(failures) >= _LEAST_FAILURES and sessions >= LEAST_SESSIONS:
            text = f"the last {len(failures):,} calls to `{server}` all failed, in {count(sessions, 'session')}"
            yield Incident(
                0, "server-down", failures[-1][0], scope=server, text=text, client=client, script=bool(script)
            )
