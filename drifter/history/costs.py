"""Where the tokens and the dollars went."""

import json
from collections import defaultdict
from statistics import median

from drifter.base.values import part
from drifter.history.figures import COLUMNS, SPAN, version_order
from drifter.history.incidents import shifted
from drifter.history.sheet import Cell, Sheet, Summary
from drifter.history.store import Store
from drifter.stats.fit import least_squares

_NAMED = ("agent", "skill", "plugin", "server", "model", "project", "branch")
COST_VIEWS = {"thread": "CASE WHEN side THEN 'subagents' ELSE 'main' END"}
COST_VIEWS |= {name: f"coalesce(nullif({name}, ''), '(none)')" for name in _NAMED}
# All tokens, and then the three kinds that have a price, with cache writes as their worth in input tokens.
_AMOUNTS = """total(input) + total(written) + total(read) + total(output),
    total(input) + 1.25 * total(written) + 0.75 * total(written_1h), total(read), total(output)"""
_PRIVATE_VIEWS = ("project", "branch")


def prices(store: Store) -> dict[str, list[float]]:
    """Dollars for an input, a cache-read and an output token, fitted to the bills that the client logged."""
    found = {}
    for model, bills in _bills(store).items():
        for write in (1.25, 2):  # a bill does not say which tier its cache writes had
            rows = [_priced_tokens(bill, write) for bill in bills]
            if len(rows) >= 4 and (fit := least_squares(rows, [bill["costUSD"] for bill in bills], tolerance=0.01)):
                found[model] = fit
    return found


def _bills(store: Store) -> dict[str, list[dict[str, float]]]:
    """By model, those that hold nothing but tokens."""
    found: dict[str, list[dict[str, float]]] = defaultdict(list)
    for (detail,) in store.rows("SELECT detail FROM events WHERE kind = 'bill'"):
        model, used = json.loads(detail)
        bill = {key: n for key, n in part(used).items() if type(n) in (int, float) and n < 1e12}
        if bill.get("costUSD") and not bill.get("webSearchRequests"):
            found[model.removesuffix("[1m]")].append(defaultdict(float, bill))
    return found


def _priced_tokens(bill: dict[str, float], write: float) -> list[float]:
    given = bill["inputTokens"] + write * bill["cacheCreationInputTokens"]
    return [given, bill["cacheReadInputTokens"], bill["outputTokens"]]


def _spending(
    store: Store, known: dict[str, list[float]], label: str, span: dict[str, str]
) -> tuple[dict[str, list[float]], list[str]]:
    """Tokens and dollars for each label; and the unpriced models, if they hold enough to make the dollars wrong."""
    found: dict[str, list[float]] = defaultdict(lambda: [0, 0])
    unpriced: dict[str, float] = defaultdict(float)
    query = f"SELECT {label}, model, {_AMOUNTS} FROM responses WHERE {SPAN} GROUP BY 1, 2"
    for name, model, tokens, *amounts in store.rows(query, **span):
        found[name][0] += tokens
        found[name][1] += sum(price * amount for price, amount in zip(known.get(model, ()), amounts, strict=False))
        unpriced[model] += 0 if model in known else tokens
    if sum(unpriced.values()) < 0.01 * sum(tokens for tokens, _ in found.values()):
        return found, []
    return found, [f"dollars, since no price is known for {model}" for model, tokens in unpriced.items() if tokens]


def cost(store: Store, views: list[str], since: str, *, private: bool) -> Summary:
    """Without `private`, the views that name projects and branches are left out unless they alone are asked for."""
    summary, known = Summary({}, []), prices(store)
    hidden = [view for view in views if view in _PRIVATE_VIEWS and not private and len(views) > 1]
    for view in (view for view in views if view not in hidden):
        found, summary.withheld = _spending(store, known, COST_VIEWS[view], {"since": since, "until": "9999"})
        total, dollars = (sum(pair[side] for pair in found.values()) for side in (0, 1))
        rows: list[list[Cell]] = [
            [name, tokens, 100 * tokens / (total or 1), None if summary.withheld else spent]
            for name, (tokens, spent) in sorted(found.items(), key=lambda item: -item[1][0])
        ]
        summary.totals = {"tokens": int(total), "dollars": None if summary.withheld else round(dollars, 2)}
        if len(views) == 1 or [row[0] for row in rows] != ["(none)"]:
            summary.sheets.append(Sheet(f"By {view}", [view, "tokens", "%", "dollars"], rows))
    summary.withheld += [f"the {view} view" for view in hidden]
    return summary


def around(store: Store, day: str) -> Summary:
    """A week on each side of a date, as the median and range of its days. It gives no verdict."""
    known = prices(store)
    before, earlier = _week(store, known, shifted(day, -7))
    after, later = _week(store, known, day)
    rows: list[list[Cell]] = [[name, before[name], after[name]] for name in before]
    sheet = Sheet(f"Around {day}", ["", "the week before", "the week from it"], rows)
    return Summary({}, [sheet], list(dict.fromkeys(earlier + later)))


def _week(store: Store, known: dict[str, list[float]], first: str) -> tuple[dict[str, str], list[str]]:
    """Its figures, and what is withheld."""
    span = {"since": first, "until": shifted(first, 7)}
    spending, withheld = _spending(store, known, "day", span)
    counts = "sum(kind = 'prompt'), sum(kind = 'compaction')"
    events = store.rows(f"SELECT day, {counts} FROM events WHERE {SPAN} GROUP BY 1", **span)
    sizes = f"avg(input + written + read), {COLUMNS['responses']['start tokens']}"
    days = store.rows(f"SELECT {sizes} FROM responses WHERE {SPAN} AND NOT side GROUP BY day", **span)
    versions = [row[0] for row in store.rows(f"SELECT DISTINCT version FROM responses WHERE {SPAN}", **span)]
    dollars = {} if withheld else {day: spent for day, (_, spent) in spending.items()}
    series = {
        "tokens a day": [tokens for tokens, _ in spending.values()],
        "dollars a day": list(dollars.values()),
        "dollars a prompt": [dollars[day] / prompts for day, prompts, _ in events if prompts and day in dollars],
        "prompt size": [row[0] for row in days],
        "session start": [row[1] for row in days],
        "compactions a day": [row[2] for row in events],
    }
    figures = {name: _spread(values) for name, values in series.items()}
    return figures | {"versions": ", ".join(sorted(versions, key=version_order))}, withheld


def _spread(values: list[float | None] | list[float]) -> str:
    known = [value for value in values if value is not None]
    digits = 0 if max(known, default=0) >= 100 else 2
    return f"{median(known):,.{digits}f} ({min(known):,.{digits}f} to {max(known):,.{digits}f})" if known else ""
