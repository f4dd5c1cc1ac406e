"""What the history shows, as documents."""

from __future__ import annotations

import platform
from typing import TYPE_CHECKING

from drifter.base.errors import Exit
from drifter.base.text import amount, clip, count, glimpse, sentence
from drifter.base.values import Json
from drifter.history.metrics import METRICS
from drifter.report.document import Block, Chart, Fold, Heading, Line, Table, notes
from drifter.report.verdict import verdict_line

if TYPE_CHECKING:
    from drifter.history.actions import Agreement, Transition
    from drifter.history.check import Checked
    from drifter.history.incidents import Incident
    from drifter.history.sheet import Cell, Sheet, Summary
    from drifter.history.turns import Turn, Use


def _cell(value: Cell) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.2f}"


def sheet(found: Sheet) -> list[Block]:
    numbers = [n for n in range(len(found.columns)) if any(isinstance(row[n], int | float) for row in found.rows)]
    table = Table(found.columns, [[_cell(value) for value in row] for row in found.rows], numbers)
    return [Heading(found.title), table if found.rows else Line("Nothing was found.", "dim")]


def summary(found: Summary, incidents: list[Incident]) -> list[Block]:
    blocks: list[Block] = [Line(_totals(found.totals), strong=True)] if found.totals else []
    if 0 in (found.totals.get("responses"), found.totals.get("tokens")):
        blocks.append(Line("--all takes in the whole history.", "dim"))
    blocks += [block for one in found.sheets for block in sheet(one)]
    if found.sheets and found.sheets[0].columns[0] == "day":
        blocks.append(Fold("Charts", _charts(found.sheets[0], incidents), open=True))
    blocks += [Heading("Incidents"), *incident_list(incidents)] if incidents else []
    return blocks + notes([f"Withheld: {what}." for what in found.withheld])


def _totals(totals: Json) -> str:
    if "responses" not in totals:
        return f"{totals['tokens']:,} tokens" + ("" if totals["dollars"] is None else f", ${totals['dollars']:,.2f}")
    tokens = ", ".join(f"{number:,} {kind.replace('_', ' ')}" for kind, number in totals["tokens"].items())
    return f"{count(totals['responses'], 'response')} and {count(totals['tool_calls'], 'tool call')}. Tokens: {tokens}."


def _charts(days: Sheet, incidents: list[Incident]) -> list[Block]:
    labels, real = [str(row[0]) for row in days.rows], [one for one in incidents if one.state != "dismissed"]
    shaded = [n for n, day in enumerate(labels) if any(one.covers(day) for one in real)]
    columns = ([None if isinstance(cell, str) else cell for cell in column] for column in zip(*days.rows, strict=True))
    named = zip(days.columns, columns, strict=False)
    return [Chart("", labels, {name: values}, shaded=shaded) for name, values in named if any(values)]


def _story(one: Incident) -> list[Block]:
    cost = f" That is {one.cost}." if one.cost else ""
    ended = f" It ended on {one.until}." if one.state == "closed" and one.until != one.since else ""
    first = verdict_line(f"{one.kind}: {one.text}, since {one.since}, on version {one.version}.", Exit.BEHAVIOR)
    return [first, *(Line(f"  {text}") for text in [f"Incident {one.id}.{cost}{ended}", *one.details])]


def checked(found: Checked) -> list[Block]:
    blocks = [block for alert in found.alerts for block in _story(alert)]
    if not blocks:
        quiet = f"No new change in {count(found.days, 'whole day')} of use."
        if found.days < 6:
            blocks.append(verdict_line(f"{quiet} It takes six to find a change.", Exit.INCONCLUSIVE))
        else:
            blocks.append(verdict_line(quiet, Exit.OK))
    older = (one for one in found.open if one not in found.alerts)
    return blocks + notes([f"Still open: {one.kind} since {one.since} (incident {one.id})." for one in older])


def incident_list(incidents: list[Incident]) -> list[Block]:
    rows = [[str(one.id), one.kind, one.state, one.since, one.until or "", one.text] for one in incidents]
    return [Table(["", "kind", "state", "since", "until", ""], rows) if rows else Line("There has been no incident.")]


def draft(incident: Incident, sheets: list[Sheet]) -> list[Block]:
    """The incident's own text may name a tool or server, so only its kind and size are given."""
    story = f"Found in one user's transcripts, on {platform.system()} {platform.machine()}."
    if incident.before is not None and incident.after is not None:
        metric = next(metric for metric in METRICS if metric.kind == incident.kind)
        before, after = (amount(value, metric.is_rate) for value in (incident.before, incident.after))
        story += " " + sentence(f"{metric.title.format(scope='X', key='Y')} went from {before} to {after}")
    story += f" That is {incident.cost}." if incident.cost else ""
    return [
        Heading(f"{incident.kind} since {incident.since}, on Claude Code {incident.version or 'of unknown version'}"),
        Line(story),
        *map(Line, incident.details),
        *(block for one in sheets for block in sheet(one)),
    ]


def turns(found: list[Turn]) -> list[Block]:
    blocks: list[Block] = []
    for turn in found:
        blocks.append(Heading(f"{turn.id[:8]} {turn.time[:16].replace('T', ' ')} {turn.model}"))
        blocks += [Line(f"> {clip(turn.prompt, 600)}"), *map(_use, turn.uses), Line(clip(turn.closing, 600))]
    return blocks


def _use(use: Use) -> Line:
    outcome = " (declined)" if use.declined else f" failed: {clip(str(use.content), 160)}" if use.failed else ""
    return Line(f"  {use.name} {glimpse(use.input)}{outcome}", "bad" if outcome else "dim")


def agreement(found: Agreement) -> list[Block]:
    share = f"{found.new['target']:.0%} of {found.turns} turns"
    headline = f"{found.verdict.upper()}: the new model takes the recorded kind of step in {share}"
    if found.band:
        headline += f", the old one in {found.old['target']:.0%} ({found.band[0]:.0%} to {found.band[1]:.0%})"
        headline += "" if found.p_value is None else f" (p = {found.p_value:.3f})"
    levels = [[level, f"{found.old[level]:.0%}" if found.old else "", f"{new:.0%}"] for level, new in found.new.items()]
    blocks: list[Block] = [
        verdict_line(f"{headline}.", found.exit),
        Table(["agreement on", "old", "new"], levels, (1, 2)),
        Table(["change of step", "old", "new", "", ""], [_transition(one) for one in found.transitions], (1, 2)),
    ]
    if found.with_itself is not None:
        blocks.append(Line(f"The old model agrees with itself in {found.with_itself:.0%}."))
    return blocks + notes(found.notes)


def _transition(one: Transition) -> list[str]:
    marks = "REAL" if one.real else "noise", "stops acting" if one.risky else ""
    return [f"{one.recorded} → {one.proposed}", f"{one.old:g}", f"{one.new:g}", *marks]
