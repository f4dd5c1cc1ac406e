"""The history's tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count
from drifter.base.values import Json
from drifter.report.document import Block, Chart, Fold, Heading, Line, Table, notes

if TYPE_CHECKING:
    from drifter.history.changes.incidents import Incident
    from drifter.history.figures.sheet import Cell, Sheet, Summary

_DOLLARS = "the client's own bills where it logs them, and otherwise an estimate at list prices"


def _cell(column: str, value: Cell) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if column.startswith("dollars"):
        return _dollars(value)
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.2f}"


def _dollars(value: float) -> str:
    return f"{value:.4f}" if 0 < value < 0.01 else f"{value:,.2f}"


def sheet(found: Sheet) -> list[Block]:
    if not found.rows:
        return [Heading(found.title), Line("Nothing was found.", "dim")]
    numbers = [n for n in range(len(found.columns)) if any(isinstance(row[n], int | float) for row in found.rows)]
    rows = [list(map(_cell, found.columns, row)) for row in found.rows]
    return [Heading(found.title), Table(found.columns, rows, numbers)]


def summary(found: Summary, incidents: list[Incident]) -> list[Block]:
    blocks: list[Block] = [Line(_totals(found.totals), strong=True)] if found.totals else []
    if 0 in (found.totals.get("responses"), found.totals.get("tokens")):
        blocks.append(Line("--all takes in the whole history.", "dim"))
    for one in found.sheets:
        blocks += sheet(one)
        if "tool calls" in one.columns:
            blocks.append(_legend(one))
        if one.columns[0] == "day":
            blocks.append(Fold("A chart of each column", _charts(one, incidents)))
    return blocks + notes([*found.notes, *(f"Withheld: {what}." for what in found.withheld)])


def _totals(totals: Json) -> str:
    dollars, estimated = totals["dollars"], totals["estimated_dollars"]
    if dollars is None:
        spent = "No dollars are known"
    elif not estimated:
        spent = f"${_dollars(dollars)}, as the client billed it"
    elif estimated == dollars:
        spent = f"About ${_dollars(dollars)}, an estimate at list prices"
    else:
        spent = f"About ${_dollars(dollars)}, of which ${_dollars(estimated)} is an estimate and the rest was billed"
    if "responses" not in totals:
        return f"{totals['tokens']:,} tokens. {spent}."
    tokens = ", ".join(f"{number:,} {kind.replace('_', ' ')}" for kind, number in totals["tokens"].items())
    done = f"{count(totals['responses'], 'response')} and {count(totals['tool_calls'], 'tool call')}"
    return f"{done}. Tokens: {tokens}. {spent}."


def _legend(found: Sheet) -> Fold:
    from drifter.history.figures.sums import COLUMNS

    meanings = {column.name: column.meaning for column in COLUMNS} | {"dollars": _DOLLARS}
    rows = [[name, meanings[name]] for name in found.columns if name in meanings]
    return Fold("What the columns mean", [Table(["", ""], rows)], open=True)


def _charts(days: Sheet, incidents: list[Incident]) -> list[Block]:
    labels = [str(row[0]) for row in days.rows]
    shaded = [n for n, day in enumerate(labels) if any(incident.covers(day) for incident in incidents)]
    charts: list[Block] = []
    for number, name in enumerate(days.columns):
        cells = (row[number] for row in days.rows)
        values = [cell if isinstance(cell, int | float) else None for cell in cells]
        if any(values):
            charts.append(Chart("", labels, {name: values}, shaded=shaded))
    return charts


def quota(found: Summary) -> list[Block]:
    if found.sheets:
        return summary(found, [])
    advice = "Codex logs them on a plan. For Claude Code, make `drifter history status --stdin` your status line."
    return [Line(f"No limits were sampled in the last 14 days. {advice}", "warn")]
