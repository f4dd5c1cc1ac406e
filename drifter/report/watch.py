"""A watch verdict as a document."""

from drifter.base.text import amount, count
from drifter.report.document import Block, Chart, Fold, Heading, Line, Table, notes
from drifter.report.verdict import verdict_line, violation_line
from drifter.watch.compare import Alert, Event, Track, Watched

_REFERENCES = ("golden", "recent")


def watched(result: Watched) -> list[Block]:
    blocks: list[Block] = [verdict_line(result.headline, result.exit), *map(violation_line, result.violations)]
    tracks = {(track.group, track.signal): track for track in result.tracks}
    for alert in result.alerts:
        blocks += _alert(alert, tracks[alert.group, alert.signal])
    if result.cycle and result.tracks:
        changes = Table(["cycle", "what changed"], [[str(event.cycle), _event(event)] for event in result.events])
        charts = [_chart(track) for track in result.tracks if len(set(track.values)) > 1][:40]
        blocks += [Line(""), _footer(result)]
        blocks += [Fold("Every signal", [_signals(result.tracks), changes], open=True), Fold("Charts", [*charts])]
    return blocks + notes(result.notes)


def _footer(result: Watched) -> Line:
    against = [name for alert in result.alerts for name in alert.against]
    alerts = ", ".join(f"{count(against.count(name), 'alert')} against the {name} cycles" for name in _REFERENCES)
    golden = ", ".join(map(str, result.golden))
    return Line(f"Cycle {result.cycle}, {count(result.runs, 'run')}: {alerts}. Golden: {golden}.", "dim")


def _event(event: Event) -> str:
    return f"{event.what} (`{event.before}` to `{event.after}`)"


def _alert(alert: Alert, track: Track) -> list[Block]:
    causes = "; ".join(map(_event, alert.consistent_with))
    story = f"Consistent with a change of {causes}." if causes else "No known setting changed near then."
    chart = _chart(track, track.cycles.index(alert.since))
    return [Heading(alert.text), Line(f"Against the {' and the '.join(alert.against)} cycles. {story}"), chart]


def _chart(track: Track, onset: int | None = None) -> Chart:
    labels, factor = [f"cycle {number}" for number in track.cycles], 100 if track.is_rate else 1
    series = {track.signal + " (%)" * track.is_rate: [value * factor for value in track.values]}
    shaded = () if onset is None else range(onset, len(labels))
    return Chart(track.group, labels, dict(series), {"golden": track.golden * factor}, shaded)


def _signals(tracks: list[Track]) -> Table:
    rows = [
        [track.group, track.signal, amount(track.golden, track.is_rate), amount(track.values[-1], track.is_rate)]
        + [str(track.evidence.get(name, "")) for name in _REFERENCES]
        for track in tracks
    ]
    return Table(["group", "signal", "golden", "latest", "log e: golden", "log e: recent"], rows, numbers=(2, 3, 4, 5))
