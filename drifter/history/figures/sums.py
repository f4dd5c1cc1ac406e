"""Sums over one client's history, by day, version or server. Rates are never pooled across clients."""

import re
from collections import defaultdict
from typing import NamedTuple

from drifter.history.changes.incidents import EVERY_CLIENT, Incident
from drifter.history.changes.metrics import LOOP_MISS, PROMPT_MISS, WARM
from drifter.history.days import NEVER, shifted
from drifter.history.figures.selection import WITHIN, Selection
from drifter.history.figures.sheet import Cell, Sheet
from drifter.history.store import Store

START_TOKENS = "avg(CASE WHEN after = 'start' AND NOT side THEN input + written + read END)"
_CALLS = "calls LEFT JOIN outcomes USING (id)"


class Column(NamedTuple):
    name: str
    table: str
    sql: str
    meaning: str


def _percent(part: str, whole: str) -> str:
    return f"100.0 * sum(({whole}) * ({part})) / nullif(sum({whole}), 0)"


COLUMNS = (
    Column("sessions", "responses", "count(DISTINCT session)", "sessions that had a response"),
    Column("responses", "responses", "count(*)", "answers of the model, in subagents too"),
    Column(
        "cache misses %",
        "responses",
        _percent(PROMPT_MISS, f"NOT side AND {WARM} AND after = 'prompt'"),
        "new prompts that missed a cache that should have been warm",
    ),
    Column(
        "loop misses %",
        "responses",
        _percent(LOOP_MISS, f"{WARM} AND after = 'loop'"),
        "turns after a tool's result that read back under half of the cache",
    ),
    Column("Haiku %", "responses", _percent("model LIKE '%haiku%'", "NOT side"), "of the main thread's responses"),
    Column(
        "thinking",
        "responses",
        "avg(CASE WHEN NOT side THEN coalesce(thinking, thinking_guess) END)",
        "thinking tokens in a response of the main thread",
    ),
    Column("start tokens", "responses", START_TOKENS, "the size of a session's first request"),
    Column("tool calls", _CALLS, "count(*)", "calls to built-in and MCP tools"),
    Column(
        "tool errors %",
        _CALLS,
        _percent("state = 'error'", "state IN ('ok', 'error')"),
        "calls that failed, leaving out those that were declined",
    ),
    Column(
        "hook errors %",
        "events",
        "100.0 * sum((kind LIKE '% hook') * value) / nullif(sum((kind LIKE '% hook') * out_of), 0)",
        "runs of a hook that failed",
    ),
    Column("failed requests", "events", "sum(kind LIKE '% request')", "requests that failed or were tried again"),
    Column(
        "compacts at",
        "events",
        "avg(CASE kind WHEN 'compaction' THEN nullif(value, 0) END)",
        "tokens in the context when it was compacted",
    ),
)


def version_order(label: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", label)]


def sums(store: Store, by: str, selection: Selection, **values: str) -> Sheet:
    """`by` is a column, or an expression over the columns and `values`."""
    columns = [column for column in COLUMNS if by != "server" or column.table == _CALLS]
    found: dict[str, dict[str, Cell]] = defaultdict(dict)
    for table in {column.table for column in columns}:
        own = [column for column in columns if column.table == table]
        query = f"SELECT {by}, {', '.join(column.sql for column in own)} FROM {table} WHERE {WITHIN} AND day > ''"
        for label, *cells in store.rows(f"{query} GROUP BY 1", **selection.values, **values):
            found[label] |= {column.name: cell for column, cell in zip(own, cells, strict=True)}
    labels = sorted(found) if by == "server" else sorted(found, key=version_order)
    nameless = "(built in)" if by == "server" else "(not logged)"
    names = [column.name for column in columns]
    return Sheet(f"By {by}", [by, *names], [[label or nameless, *map(found[label].get, names)] for label in labels])


def bug_report(store: Store, incident: Incident) -> list[Sheet]:
    """Before, during and after an incident, and by version: nothing that names a project or a tool."""
    until = shifted(incident.until, 14) if incident.until else NEVER
    client = "claude-code" if incident.client == EVERY_CLIENT else incident.client
    selection = Selection(shifted(incident.since, -14), until, client)
    period = "CASE WHEN day < :onset THEN '1 before' WHEN day < :end THEN '2 during' ELSE '3 after' END"
    periods = sums(store, period, selection, onset=incident.since, end=incident.until or NEVER)
    periods.title, periods.columns[0] = "Before, during and after", "period"
    return [periods, sums(store, "version", selection)]
