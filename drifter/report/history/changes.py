"""Incidents, and what a check could and could not see."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from typing import TYPE_CHECKING

from drifter.base.errors import Exit
from drifter.base.text import amount, count, sentence
from drifter.history.changes.metrics import BY_KIND
from drifter.history.changes.traces import Stream
from drifter.report.document import Block, Chart, Heading, Line, Table, notes
from drifter.report.history.figures import sheet
from drifter.report.verdict import verdict_line

if TYPE_CHECKING:
    from drifter.history.changes.calibrate import Calibration, WarningPower
    from drifter.history.changes.check import Checked
    from drifter.history.changes.incidents import Incident
    from drifter.history.changes.traces import Trace
    from drifter.history.figures.sheet import Sheet

_CHARTED_DAYS = 60


def checked(found: Checked, charted: Mapping[int, Trace]) -> list[Block]:
    """`charted` has the traces of the incidents that are to have a chart."""
    blocks = what_changed(found.alerts, charted) or [_headline(found)]
    for warning in found.warnings:
        where = Stream(warning.client, warning.script).title
        blocks.append(Line(f"Early warning: in {where}, since {warning.since}, {warning.text}.", "warn"))
    for incident in found.open:
        if incident not in found.alerts:
            blocks.append(
                Line(
                    f"Still open: {incident.kind} since {incident.since} (incident {incident.id}): {incident.text}.",
                    "warn",
                )
            )
            blocks += _chart(incident, charted)
    told = [sentence(alert.text) for alert in found.alerts]
    return blocks + notes([text for text in found.doubts + found.gaps if text not in told])


def _headline(found: Checked) -> Line:
    if found.doubts:
        return verdict_line("UNKNOWN: no new change was found, but too little could be judged.", found.exit)
    if found.warnings:
        return verdict_line("UNKNOWN: a change may be under way.", found.exit)
    quiet = f"No new change in {count(found.days, 'whole day')} of use"
    if found.open:
        return verdict_line(f"{quiet}, and {count(len(found.open), 'incident')} still open.", Exit.INCONCLUSIVE)
    return verdict_line(f"{quiet}.", Exit.OK)


def what_changed(incidents: list[Incident], charted: Mapping[int, Trace]) -> list[Block]:
    blocks: list[Block] = []
    for incident in incidents:
        version = f" {incident.version}" if incident.version else ""
        blocks.append(verdict_line(f"{incident.kind}: {incident.text}, since {incident.since}.", Exit.BEHAVIOR))
        story = f"Incident {incident.id}, in {incident.stream.title}{version}."
        if incident.cost:
            story += f" That is {incident.cost}."
        if incident.state == "closed" and incident.until != incident.since:
            story += f" It ended on {incident.until}."
        blocks += [Line(f"  {text}") for text in (story, *incident.details)]
        blocks += _chart(incident, charted)
    return blocks


def _chart(incident: Incident, charted: Mapping[int, Trace]) -> list[Block]:
    trace = charted.get(incident.id)
    if trace is None:
        return []
    days = trace.days[-_CHARTED_DAYS:]
    name, factor = (f"{trace.title} (%)", 100) if trace.metric.is_rate else (trace.title, 1)
    shaded = [number for number, day in enumerate(days) if incident.covers(day.day)]
    series = {name: [day.point.plain * factor for day in days]}
    return [Chart("", [day.day for day in days], dict(series), {"usual": (incident.before or 0) * factor}, shaded)]


def incident_list(incidents: list[Incident]) -> list[Block]:
    if not incidents:
        return [Line("There has been no incident.")]
    rows = [
        [
            str(incident.id),
            incident.kind,
            incident.stream.title,
            incident.state,
            incident.since,
            incident.until or "",
            incident.text,
        ]
        for incident in incidents
    ]
    return [Table(["", "kind", "in", "state", "since", "until", ""], rows)]


def draft(incident: Incident, sheets: list[Sheet]) -> list[Block]:
    """Whatever names a tool, a server or a session is left out."""
    story = f"Found in one user's transcripts, on {platform.system()} {platform.machine()}."
    if incident.before is not None and incident.after is not None:
        metric = BY_KIND[incident.kind]
        before, after = (amount(value, metric.is_rate) for value in (incident.before, incident.after))
        story += " " + sentence(f"{metric.title.format(scope='X', key='Y')} went from {before} to {after}")
    if incident.cost:
        story += f" That is {incident.cost}."
    version = incident.version or "of unknown version"
    return [
        Heading(f"{incident.kind} since {incident.since}, on {incident.stream.title} {version}"),
        Line(story),
        *(Line(text) for text in incident.details if "`" not in text or text.startswith("Release note")),
        *(block for one in sheets for block in sheet(one)),
    ]


def calibration(found: Calibration) -> list[Block]:
    if not found.checks:
        return [
            verdict_line(f"It takes 12 whole days of use to calibrate, and there are {found.days}.", Exit.INCONCLUSIVE)
        ]
    sizes = [
        [power.client, power.kind, power.what, *(f"{size:.0%}" if size else "none" for size in power.smallest)]
        for power in found.checks
    ]
    blocks: list[Block] = [
        Line(f"Your {count(found.days, 'day')} of use raise {count(found.alerts, 'alert')} as they are.", strong=True),
        Heading("The smallest planted change that was caught, from nine of ten starts"),
        Table(["in", "kind", "what", "in 3 days", "in 7 days"], sizes, (3, 4)),
        Line("A size is the share of trials that were turned bad, or by which the smaller amount falls short.", "dim"),
    ]
    if found.warnings:
        rows = list(map(_warning_power, found.warnings))
        headers = ["in", "kind", "planted", "turns to warn", "weeks warned as they are"]
        blocks += [Heading("Warnings within the day"), Table(headers, rows, (2, 3, 4))]
    return blocks


def _warning_power(warning_power: WarningPower) -> list[str]:
    turns = f"{warning_power.median_turns:,.0f}" if warning_power.median_turns else "never"
    return [
        warning_power.client,
        warning_power.kind,
        f"{warning_power.planted:.0%}",
        turns,
        f"{warning_power.weeks_warned} of {warning_power.weeks}",
    ]
