"""Trouble that one sighting proves, with no statistics: a format that has changed, or a model that was swapped."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from drifter.base.text import count
from drifter.history.incidents import shifted
from drifter.history.store import Store

_NEEDED = {"read": "cache counts", "output": "token counts", "thinking": "thinking counts", "effort": "the effort"}
_LOGGED_BY_VERSION = f"""SELECT version, {", ".join(f"avg({name} IS NOT NULL)" for name in _NEEDED)}
    FROM recent_responses WHERE NOT side GROUP BY 1 HAVING count(*) >= 50 ORDER BY min(time)"""
_NEWEST_FILES = """SELECT lines, bad, responses, modified FROM files
    WHERE is_main AND lines >= 40 ORDER BY modified DESC LIMIT 3"""
_SUBAGENTS = """SELECT DISTINCT asked_model, resolved_model, served FROM recent_calls
    JOIN (SELECT DISTINCT agent_id, model AS served FROM recent_responses WHERE side) USING (agent_id)
    WHERE day >= :first"""


class Symptom(NamedTuple):
    kind: str
    key: str  # under which it is told only once
    text: str


def blindness(store: Store, unreadable: list[str]) -> Iterator[Symptom]:
    """Signs that the format has changed, so that silence from the metrics means nothing."""
    advice = "so checks may be blind. Upgrade Drifter"
    versions = store.rows(_LOGGED_BY_VERSION)
    for column, what in enumerate(_NEEDED.values(), 1):
        if len(versions) > 1 and versions[-1][column] < 0.1 and max(row[column] for row in versions[-4:-1]) >= 0.9:
            yield Symptom("blind", what, f"version {versions[-1][0]} no longer logs {what}, {advice}")
    newest = store.rows(_NEWEST_FILES)
    if newest and all(10 * bad > lines or not responses for lines, bad, responses, _ in newest):
        month = time.strftime("%Y-%m", time.gmtime(newest[0][3]))
        yield Symptom("blind", month, f"the newest transcripts cannot be understood, {advice}")
    if unreadable:
        files = count(len(unreadable), "transcript")
        yield Symptom("blind", unreadable[0], f"{files} cannot be opened. Check their permissions")


def substitutions(store: Store, today: str) -> Iterator[Symptom]:
    """Subagents that were served by another model than was asked for. An alias stands for its family."""
    for *wanted, served in store.rows(_SUBAGENTS, first=shifted(today, -7)):
        for name in (one.removesuffix("[1m]") for one in wanted if one and one != "inherit"):
            if name not in served:
                yield Symptom("subagent-model", f"{name}/{served}", f"a subagent asked for `{name}` and got `{served}`")
