"""Sums over the history, by day, version or server."""

import re
from collections import defaultdict

from drifter.history.incidents import shifted
from drifter.history.sheet import Cell, Sheet, Summary
from drifter.history.store import Store

SPAN = "day >= :since AND day < :until"
_TOKENS = {"input": "input", "output": "output", "cache_creation": "written", "cache_read": "read"}
_SHARE_OF = "100.0 * sum({0}) / nullif(sum({1}), 0)"
_WARM = "NOT side AND cached > 0 AND after = "
# For each table, the columns of a report.
COLUMNS = {
    "responses": {
        "sessions": "count(DISTINCT session)",
        "responses": "count(*)",
        "cache misses %": _SHARE_OF.format(f"{_WARM}'prompt' AND read < written", f"{_WARM}'prompt'"),
        "loop misses %": _SHARE_OF.format(f"{_WARM}'loop' AND 2 * read < cached", f"{_WARM}'loop'"),
        "Haiku %": _SHARE_OF.format("NOT side AND model LIKE '%haiku%'", "NOT side"),
        "thinking": "avg(CASE WHEN NOT side THEN coalesce(thinking, thinking_guess) END)",
        "start tokens": "avg(CASE WHEN after = 'start' AND NOT side THEN input + written + read END)",
    },
    "calls LEFT JOIN outcomes USING (id)": {
        "tool calls": "count(*)",
        "tool errors %": _SHARE_OF.format("state = 'error'", "state IN ('ok', 'error')"),
    },
    "events": {
        "hook errors %": _SHARE_OF.format("(kind LIKE '% hook') * value", "(kind LIKE '% hook') * out_of"),
        "failed requests": "sum(kind LIKE '% request')",
        "compacts at": "avg(CASE kind WHEN 'compaction' THEN value END)",
    },
}


def version_order(label: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", label)]


def report(store: Store, by: str, since: str, until: str = "9999") -> Summary:
    span = {"since": since, "until": until}
    sums = ", ".join(f"coalesce(sum({column}), 0)" for column in _TOKENS.values())
    ((responses, *tokens),) = store.rows(f"SELECT count(*), {sums} FROM responses WHERE {SPAN}", **span)
    calls = store.one(f"SELECT count(*) FROM calls WHERE {SPAN}", **span)
    totals = {"responses": responses, "tool_calls": calls, "tokens": dict(zip(_TOKENS, tokens, strict=True))}
    counted = f"SELECT {{}}, count(*) FROM responses WHERE {SPAN} AND {{}} GROUP BY 1 ORDER BY 2 DESC"
    reasons = store.rows(counted.format("miss_reason", "miss_reason > ''"), **span)
    helpers = store.rows(counted.format("model", "side"), **span)
    extras = [("Logged reasons for cache misses", "reason", reasons), ("Subagents' models", "model", helpers)]
    sheets = [Sheet(title, [name, "responses"], [list(row) for row in rows]) for title, name, rows in extras if rows]
    return Summary(totals, [_grouped(store, by, span), *sheets])


def _grouped(store: Store, by: str, span: dict[str, str]) -> Sheet:
    tables = {table: columns for table, columns in COLUMNS.items() if by != "server" or table.startswith("calls")}
    found: dict[str, dict[str, Cell]] = defaultdict(dict)
    for table, columns in tables.items():
        query = f"SELECT {by}, {', '.join(columns.values())} FROM {table} WHERE {SPAN} AND day > '' GROUP BY 1"
        for label, *values in store.rows(query, **span):
            found[label or "(built in)" if by == "server" else label] |= zip(columns, values, strict=True)
    names = [name for columns in tables.values() for name in columns]
    labels = sorted(found) if by == "server" else sorted(found, key=version_order)
    return Sheet(f"By {by}", [by, *names], [[label, *map(found[label].get, names)] for label in labels])


def bug_report(store: Store, since: str, until: str | None) -> list[Sheet]:
    """Aggregates before, during and after an incident, and by version: nothing that names a project or a tool."""
    end = until or "9999"
    period = "CASE WHEN day < :onset THEN '1 before' WHEN day < :end THEN '2 during' ELSE '3 after' END"
    span = {"since": shifted(since, -14), "until": shifted(until, 14) if until else end}
    periods = _grouped(store, period, span | {"onset": since, "end": end})
    periods.title, periods.columns[0] = "Before, during and after", "period"
    return [periods, _grouped(store, "version", span)]
