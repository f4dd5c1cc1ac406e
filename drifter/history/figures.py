"""Sums over the history: by day, version or server, and what it all cost."""

import json
import re
from collections import defaultdict
from statistics import median
from typing import Any

from msgspec import Struct

from drifter.history.incidents import shifted
from drifter.history.store import Store
from drifter.stats.fit import least_squares

Cell = str | float | None
_SPAN = "day >= :since AND day < :until"
_TOKENS = {"input": "input", "output": "output", "cache_creation": "written", "cache_read": "read"}
_SHARE_OF = "100.0 * sum({0}) / nullif(sum({1}), 0)"
_WARM = "NOT side AND cached > 0 AND after = "
# For each table, the columns of a report.
_COLUMNS = {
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
COST_VIEWS = {
    "thread": "CASE WHEN side THEN 'subagents' ELSE 'main' END",
    **{
        name: f"coalesce(nullif({name}, ''), '(none)')"
        for name in ("agent", "skill", "plugin", "server", "model", "project", "branch")
    },
}
_PRIVATE_VIEWS = ("project", "branch")


class Sheet(Struct):
    title: str
    columns: list[str]
    rows: list[list[Cell]]


class Summary(Struct):
    totals: dict[str, Any]
    sheets: list[Sheet]
    withheld: list[str] = []


def _version_order(label: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", label)]


def report(store: Store, by: str, since: str, until: str = "9999") -> Summary:
    span = {"since": since, "until": until}
    sums = ", ".join(f"coalesce(sum({column}), 0)" for column in _TOKENS.values())
    ((responses, *tokens),) = store.rows(f"SELECT count(*), {sums} FROM responses WHERE {_SPAN}", **span)
    calls = store.one(f"SELECT count(*) FROM calls WHERE {_SPAN}", **span)
    totals = {"responses": responses, "tool_calls": calls, "tokens": dict(zip(_TOKENS, tokens, strict=True))}
    reasons = store.rows(
        f"SELECT miss_reason, count(*) FROM responses WHERE {_SPAN} AND miss_reason > '' GROUP BY 1", **span
    )
    helpers = store.rows(
        f"SELECT model, count(*) FROM responses WHERE {_SPAN} AND side GROUP BY 1 ORDER BY 2 DESC", **span
    )
    extras = [("Logged reasons for cache misses", "reason", reasons), ("Subagents' models", "model", helpers)]
    sheets = [Sheet(title, [name, "responses"], [list(row) for row in rows]) for title, name, rows in extras if rows]
    return Summary(totals, [_grouped(store, by, span), *sheets])


def _grouped(store: Store, by: str, span: dict[str, str]) -> Sheet:
    tables = {table: columns for table, columns in _COLUMNS.items() if by != "server" or table.startswith("calls")}
    found: dict[str, dict[str, Cell]] = defaultdict(dict)
    for table, columns in tables.items():
        for label, *values in store.rows(
            f"SELECT {by}, {', '.join(columns.values())} FROM {table} WHERE {_SPAN} AND day > '' GROUP BY 1", **span
        ):
            found[label or "(built in)" if by == "server" else label] |= zip(columns, values, strict=True)
    names = [name for columns in tables.values() for name in columns]
    labels = sorted(found) if by == "server" else sorted(found, key=_version_order)
    return Sheet(f"By {by}", [by, *names], [[label, *map(found[label].get, names)] for label in labels])


def prices(store: Store) -> dict[str, list[float]]:
    """Dollars for an input, a cache-read and an output token, fitted to the bills that the client logged."""
    bills: dict[str, list[dict[str, float]]] = defaultdict(list)
    for (detail,) in store.rows("SELECT detail FROM events WHERE kind = 'bill'"):
        model, used = json.loads(detail)
        sane = (
            {key: n for key, n in used.items() if type(n) in (int, float) and n < 1e12}
            if isinstance(used, dict)
            else {}
        )
        if sane.get("costUSD") and not sane.get("webSearchRequests"):
            bills[model.removesuffix("[1m]")].append(defaultdict(float, sane))
    found = {}
    for model, records in bills.items():
        for write in (1.25, 2):  # a bill does not say which tier its cache writes had
            rows = [
                [
                    one["inputTokens"] + write * one["cacheCreationInputTokens"],
                    one["cacheReadInputTokens"],
                    one["outputTokens"],
                ]
                for one in records
            ]
            if len(rows) >= 4 and (fit := least_squares(rows, [one["costUSD"] for one in records], tolerance=0.01)):
                found[model] = fit
    return found


def _spending(store: Store, label: str, span: dict[str, str]) -> tuple[dict[str, list[float]], list[str]]:
    """Tokens and dollars for each label; and the unpriced models, if they hold enough to make the dollars wrong."""
    weighted = "total(input) + 1.25 * total(written) + 0.75 * total(written_1h), total(read), total(output)"
    query = (
        f"SELECT {label}, model, total(input) + total(written) + total(read) + total(output), {weighted} FROM responses"
    )
    known, found, unpriced = (
        prices(store),
        defaultdict[str, list[float]](lambda: [0, 0]),
        defaultdict[str, float](float),
    )
    for name, model, tokens, *parts in store.rows(f"{query} WHERE {_SPAN} GROUP BY 1, 2", **span):
        found[name][0] += tokens
        found[name][1] += sum(price * part for price, part in zip(known.get(model, ()), parts, strict=False))
        unpriced[model] += 0 if model in known else tokens
    matter = sum(unpriced.values()) >= 0.01 * sum(tokens for tokens, _ in found.values())
    return found, [
        f"dollars, since no price is known for {model}" for model, tokens in unpriced.items() if tokens and matter
    ]


def cost(store: Store, views: list[str], since: str, *, private: bool) -> Summary:
    """Without `private`, the views that name projects and branches are left out unless they alone are asked for."""
    summary = Summary({}, [])
    for view in views:
        if view in _PRIVATE_VIEWS and not private and len(views) > 1:
            continue
        found, summary.withheld = _spending(store, COST_VIEWS[view], {"since": since, "until": "9999"})
        total, dollars = (sum(pair[side] for pair in found.values()) for side in (0, 1))
        rows: list[list[Cell]] = [
            [name, tokens, 100 * tokens / (total or 1), None if summary.withheld else spent]
            for name, (tokens, spent) in sorted(found.items(), key=lambda item: -item[1][0])
        ]
        summary.totals = {"tokens": int(total), "dollars": None if summary.withheld else round(dollars, 2)}
        if len(views) == 1 or [row[0] for row in rows] != ["(none)"]:
            summary.sheets.append(Sheet(f"By {view}", [view, "tokens", "%", "dollars"], rows))
    summary.withheld += [
        f"the {view} view" for view in _PRIVATE_VIEWS if not private and view in views and len(views) > 1
    ]
    return summary


def around(store: Store, day: str) -> Summary:
    """A week on each side of a date, as the median and range of its days. It gives no verdict."""
    sides, withheld = [], []
    for span in ({"since": shifted(day, -7), "until": day}, {"since": day, "until": shifted(day, 7)}):
        spending, missing = _spending(store, "day", span)
        events = store.rows(
            f"SELECT day, sum(kind = 'prompt'), sum(kind = 'compaction') FROM events WHERE {_SPAN} GROUP BY 1", **span
        )
        size, start = "avg(input + written + read)", _COLUMNS["responses"]["start tokens"]
        days = store.rows(f"SELECT {size}, {start} FROM responses WHERE {_SPAN} AND NOT side GROUP BY day", **span)
        versions = [row[0] for row in store.rows(f"SELECT DISTINCT version FROM responses WHERE {_SPAN}", **span)]
        series = {
            "tokens a day": [tokens for tokens, _ in spending.values()],
            "dollars a day": [] if missing else [dollars for _, dollars in spending.values()],
            "dollars a prompt": []
            if missing
            else [spending[when][1] / prompts for when, prompts, _ in events if prompts],
            "prompt size": [row[0] for row in days],
            "session start": [row[1] for row in days],
            "compactions a day": [row[2] for row in events],
        }
        sides.append(
            {name: _spread(values) for name, values in series.items()}
            | {"versions": ", ".join(sorted(versions, key=_version_order))}
        )
        withheld += missing
    rows: list[list[Cell]] = [[name, sides[0][name], sides[1][name]] for name in sides[0]]
    return Summary(
        {}, [Sheet(f"Around {day}", ["", "the week before", "the week from it"], rows)], list(dict.fromkeys(withheld))
    )


def _spread(values: list[float | None] | list[float]) -> str:
    known = [value for value in values if value is not None]
    digits = 0 if max(known, default=0) >= 100 else 2
    return f"{median(known):,.{digits}f} ({min(known):,.{digits}f} to {max(known):,.{digits}f})" if known else ""


def bug_report(store: Store, since: str, until: str | None) -> list[Sheet]:
    """Aggregates before, during and after an incident, and by version: nothing that names a project or a tool."""
    end = until or "9999"
    period = (
        f"CASE WHEN day < '{shifted(since, 0)}' THEN '1 before' WHEN day < '{end}' THEN '2 during' ELSE '3 after' END"
    )
    span = {"since": shifted(since, -14), "until": shifted(until, 14) if until else end}
    periods = _grouped(store, period, span)
    periods.title, periods.columns[0] = "Before, during and after", "period"
    return [periods, _grouped(store, "version", span)]
