"""`history report`: the totals, and each client's sums."""

from drifter.history.figures.costs import add_dollars, grouped
from drifter.history.figures.selection import WITHIN, Selection
from drifter.history.figures.sheet import Sheet, Summary
from drifter.history.figures.spending import dollars_in, spending
from drifter.history.figures.sums import sums
from drifter.history.store import Store
from drifter.history.transcripts.clients import TITLES

_TOKENS = {"input": "input", "output": "output", "cache_creation": "written", "cache_read": "read"}
_COUNTED = (
    ("Logged reasons for cache misses", "reason", "miss_reason", "miss_reason > ''"),
    ("Subagents' models", "model", "model", "side"),
)


def overview(store: Store, by: str, selection: Selection) -> Summary:
    summary, pieces = Summary(_totals(store, selection), []), spending(store, selection)
    add_dollars(summary, pieces)
    clients = grouped(pieces, "client")
    for client in sorted(clients) or [selection.client]:
        sheet = sums(store, by, selection._replace(client=client))
        if len(clients) > 1:
            sheet.title += f", {TITLES[client]}"
        if by == "day":
            days = grouped(clients.get(client, []), "day")
            sheet.columns.append("dollars")
            for row in sheet.rows:
                row.append(dollars_in(days.get(str(row[0]), [])))
        summary.sheets.append(sheet)
    for title, name, column, condition in _COUNTED:
        query = f"SELECT {column}, count(*) FROM responses WHERE {WITHIN} AND {condition} GROUP BY 1 ORDER BY 2 DESC"
        if rows := store.rows(query, **selection.values):
            summary.sheets.append(Sheet(title, [name, "responses"], [list(row) for row in rows]))
    return summary


def _totals(store: Store, selection: Selection) -> dict[str, object]:
    columns = ", ".join(f"coalesce(sum({column}), 0)" for column in _TOKENS.values())
    ((responses, *tokens),) = store.rows(
        f"SELECT count(*), {columns} FROM responses WHERE {WITHIN}", **selection.values
    )
    calls = store.one(f"SELECT count(*) FROM calls WHERE {WITHIN}", **selection.values)
    return {"responses": responses, "tool_calls": calls, "tokens": dict(zip(_TOKENS, tokens, strict=True))}
