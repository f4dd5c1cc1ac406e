"""A watch verdict as a document."""

from drifter.base.text import amount, count
from drifter.report.document import Block, Chart, Fold, Heading, Line, Table, Tone, notes
from drifter.watch.compare import Alert, Event, Track, Watched


def watched(result: Watched) -> list[Block]:
    tone: Tone = "good" if result.exit == 0 else "warn" if result.exit == 6 else "bad"
    blocks: list[Block] = [Line(result.headline, tone, strong=True)]
    blocks += [
        Line(f"`{one.tool}` {one.reason}: {count(one.runs, 'run')} of {one.arm}.", "bad") for one in result.violations
    ]
    tracks = {(track.group, track.signal): track for track in result.tracks}
    for alert in result.alerts:
        blocks += _alert(alert, tracks[alert.group, alert.signal])
    if result.cycle and result.tracks:
        kinds = [name for alert in result.alerts for name in alert.against]
        verdicts = ", ".join(
            f"{count(kinds.count(name), 'alert')} against the {name} cycles" for name in ("golden", "recent")
        )
        golden = ", ".join(map(str, result.golden))
        blocks += [
            Line(""),
            Line(f"Cycle {result.cycle}, {count(result.runs, 'run')}: {verdicts}. Golden: {golden}.", "dim"),
        ]
        changes = Table(["cycle", "what changed"], [[str(event.cycle), _event(event)] for event in result.events])
        charts = [_chart(track) for track in result.tracks if len(set(track.values)) > 1][:40]
        blocks += [Fold("Every signal", [_signals(result.tracks), changes], open=True), Fold("Charts", [*charts])]
    return blocks + notes(result.notes)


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
    return Chart(
        track.group,
        labels,
        dict(series),
        {"golden": track.golden * factor},
        () if onset is None else range(onset, len(labels)),
    )


def _signals(tracks: list[Track]) -> Table:
    rows = [
        [track.group, track.signal, amount(track.golden, track.is_rate), amount(track.values[-1], track.is_rate)]
        + [str(track.evidence.get(name, "")) for name in ("golden", "recent")]
        for track in tracks
    ]
    return Table(["group", "signal", "golden", "latest", "log e: golden", "log e: recent"], rows, numbers=(2, 3, 4, 5))
