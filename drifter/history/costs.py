"""Where the tokens and the dollars went."""

import json
from collections import defaultdict
from statistics import median

from drifter.history.figures import COLUMNS, SPAN, version_order
from drifter.history.incidents import shifted
from drifter.history.sheet import Cell, Sheet, Summary
from drifter.history.store import Store
from drifter.stats.fit import least_squares

COST_VIEWS = {
    "thread": "CASE WHEN side THEN 'subagents' ELSE 'main' END",
    **{
        name: f"coalesce(nullif({name}, ''), '(none)')"
        for name in ("agent", "skill", "plugin", "server", "model", "project", "branch")
    },
}
_PRIVATE_VIEWS = ("project", "branch")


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
    for name, model, tokens, *parts in store.rows(f"{query} WHERE {SPAN} GROUP BY 1, 2", **span):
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
            f"SELECT day, sum(kind = 'prompt'), sum(kind = 'compaction') FROM events WHERE {SPAN} GROUP BY 1", **span
        )
        size, start = "avg(input + written + read)", COLUMNS["responses"]["start tokens"]
        days = store.rows(f"SELECT {size}, {start} FROM responses WHERE {SPAN} AND NOT side GROUP BY day", **span)
        versions = [row[0] for row in store.rows(f"SELECT DISTINCT version FROM responses WHERE {SPAN}", **span)]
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
            | {"versions": ", ".join(sorted(versions, key=version_order))}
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
