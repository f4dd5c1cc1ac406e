"""What the history shows, as documents."""

from __future__ import annotations

import json
import platform
from typing import TYPE_CHECKING

from drifter.base.text import clip, count
from drifter.report.document import Block, Chart, Fold, Heading, Line, Table, notes

if TYPE_CHECKING:
    from drifter.history.actions import Agreement
    from drifter.history.check import Checked
    from drifter.history.incidents import Incident
    from drifter.history.sheet import Cell, Sheet, Summary
    from drifter.history.turns import Turn


def _cell(value: Cell) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.2f}"


def sheet(found: Sheet) -> list[Block]:
    numbers = [n for n in range(len(found.columns)) if any(isinstance(row[n], int | float) for row in found.rows)]
    table = Table(found.columns, [[_cell(value) for value in row] for row in found.rows], numbers)
    return [Heading(found.title), table if found.rows else Line("Nothing was found.", "dim")]


def summary(found: Summary, incidents: list[Incident]) -> list[Block]:
    totals, blocks = found.totals, list[Block]()
    if "responses" in totals:
        tokens = ", ".join(f"{number:,} {kind.replace('_', ' ')}" for kind, number in totals["tokens"].items())
        blocks.append(
            Line(
                f"{count(totals['responses'], 'response')} and {count(totals['tool_calls'], 'tool call')}. "
                f"Tokens: {tokens}.",
                strong=True,
            )
        )
    elif totals:
        blocks.append(
            Line(
                f"{totals['tokens']:,} tokens" + ("" if totals["dollars"] is None else f", ${totals['dollars']:,.2f}"),
                strong=True,
            )
        )
    blocks += (
        [Line("--all takes in the whole history.", "dim")]
        if 0 in (totals.get("responses"), totals.get("tokens"))
        else []
    )
    blocks += [block for one in found.sheets for block in sheet(one)]
    if found.sheets and found.sheets[0].columns[0] == "day":
        blocks.append(Fold("Charts", _charts(found.sheets[0], incidents), open=True))
    blocks += [Heading("Incidents"), *incident_list(incidents)] if incidents else []
    return blocks + notes([f"Withheld: {what}." for what in found.withheld])


def _charts(days: Sheet, incidents: list[Incident]) -> list[Block]:
    labels = [str(row[0]) for row in days.rows]
    shaded = [
        n for n, day in enumerate(labels) if any(one.state != "dismissed" and one.covers(day) for one in incidents)
    ]
    columns = (
        (name, [None if isinstance(value := row[n], str) else value for row in days.rows])
        for n, name in enumerate(days.columns)
    )
    return [Chart("", labels, {name: values}, shaded=shaded) for name, values in columns if any(values)]


def _story(one: Incident) -> list[Block]:
    cost = f" That is {one.cost}." if one.cost else ""
    ended = f" It ended on {one.until}." if one.state == "closed" and one.until != one.since else ""
    first = Line(f"{one.kind}: {one.text}, since {one.since}, on version {one.version}.", "bad", strong=True)
    return [first, *(Line(f"  {text}") for text in [f"Incident {one.id}.{cost}{ended}", *one.details])]


def checked(found: Checked) -> list[Block]:
    blocks = [block for alert in found.alerts for block in _story(alert)]
    if not blocks:
        too_few = " It takes six to find a change." if found.days < 6 else ""
        blocks.append(
            Line(f"No new change in {count(found.days, 'whole day')} of use.{too_few}", "warn" if too_few else "good")
        )
    return blocks + notes(
        [
            f"Still open: {one.kind} since {one.since} (incident {one.id})."
            for one in found.open
            if one not in found.alerts
        ]
    )


def incident_list(incidents: list[Incident]) -> list[Block]:
    rows = [[str(one.id), one.kind, one.state, one.since, one.until or "", one.text] for one in incidents]
    return [Table(["", "kind", "state", "since", "until", ""], rows) if rows else Line("There has been no incident.")]


def draft(incident: Incident, sheets: list[Sheet]) -> list[Block]:
    """The incident's own text may name a tool or server, so only its kind and size are given."""
    size = "" if incident.before is None else f" The measure went from {incident.before:.3g} to {incident.after:.3g}."
    blocks: list[Block] = [
        Heading(f"{incident.kind} since {incident.since}, on Claude Code {incident.version or 'of unknown version'}")
    ]
    blocks += [
        Line(f"Found in one user's transcripts, on {platform.system()} {platform.machine()}.{size} {incident.cost}")
    ]
    return blocks + [Line(text) for text in incident.details] + [block for one in sheets for block in sheet(one)]


def turns(found: list[Turn]) -> list[Block]:
    blocks: list[Block] = []
    for turn in found:
        blocks += [
            Heading(f"{turn.id[:8]} {turn.time[:16].replace('T', ' ')} {turn.model}"),
            Line(f"> {clip(turn.prompt, 600)}"),
        ]
        for use in turn.uses:
            outcome = " (declined)" if use.declined else f" failed: {clip(str(use.content), 160)}" if use.failed else ""
            blocks.append(
                Line(
                    f"  {use.name} {clip(json.dumps(use.input, ensure_ascii=False), 160)}{outcome}",
                    "bad" if outcome else "dim",
                )
            )
        blocks.append(Line(clip(turn.closing, 600)))
    return blocks


def agreement(found: Agreement) -> list[Block]:
    chance = "" if found.p_value is None else f" (p = {found.p_value:.3f})"
    headline = (
        f"{found.verdict.upper()}: the new model takes the recorded kind of step in {found.new['target']:.0%} of "
        f"{found.turns} turns"
    )
    if found.band:
        headline += f", the old one in {found.old['target']:.0%} ({found.band[0]:.0%} to {found.band[1]:.0%}){chance}"
    rows = [
        [level, f"{found.old[level]:.0%}" if found.old else "", f"{share:.0%}"] for level, share in found.new.items()
    ]
    moves = [
        [
            f"{one.recorded} → {one.proposed}",
            f"{one.old:g}",
            f"{one.new:g}",
            "REAL" if one.real else "noise",
            "stops acting" * one.risky,
        ]
        for one in found.transitions
    ]
    itself = (
        [] if found.with_itself is None else [Line(f"The old model agrees with itself in {found.with_itself:.0%}.")]
    )
    tables: list[Block] = [
        Table(["agreement on", "old", "new"], rows, (1, 2)),
        Table(["change of step", "old", "new", "", ""], moves, (1, 2)),
    ]
    return [
        Line(headline + ".", "bad" if found.verdict == "drift" else "", strong=True),
        *tables,
        *itself,
        *notes(found.notes),
    ]
