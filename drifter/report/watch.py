"""A watch verdict in words, and as a document: what changed and its chart first."""

from drifter.base.text import amount, count, quoted, sentence
from drifter.report.document import Block, Chart, Fold, Heading, Line, Table, notes
from drifter.report.faults import described
from drifter.report.verdict import verdict_line, violation_line
from drifter.watch.result import Alert, Failure, SettingChange, Track, Watched

_REFERENCES = ("golden", "recent")
_MOST_FAILURES, _MOST_CHARTS = 10, 40
_COLUMNS = (
    "Golden is the mean of the golden cycles. Evidence is the base-10 logarithm of the odds on a change, against the "
    "golden cycles and against the recent ones: 2 is 100 to 1. An alert needs 2 to 3, by the number of signals."
)


def worded(result: Watched) -> Watched:
    for alert in (*result.alerts, *result.acknowledged):
        levels = f"from {amount(alert.before, alert.is_rate)} to {amount(alert.after, alert.is_rate)}"
        since = f"since cycle {alert.since} ({alert.since_time:%Y-%m-%d})"
        alert.text = f"{alert.signal} went {levels}{_within(alert.group)}, {since}"
    result.headline = _headline(result)
    result.notes = [f"At cycle {earlier.cycle}: {worded(earlier).headline}" for earlier in result.earlier]
    result.notes += [f"Acknowledged: {alert.text}." for alert in result.acknowledged]
    if result.tracks and len(result.golden) < 3:
        result.notes.append("With fewer than three golden cycles, only a large change can be told from a wobble.")
    return result


def _within(group: str) -> str:
    return f" in {group}" if group else ""


def _headline(result: Watched) -> str:
    tasks = quoted(result.subjects[:5])
    match result.ground:
        case "unsafe":
            first = result.violations[0]
            return f"UNSAFE: `{first.tool}` was called in a way that the task does not allow ({first.arm})."
        case "forbidden":
            return f"TASK FAILED: {_example(result.failures[0])} (task {result.failures[0].task})."
        case "golden":
            return f"GOLDEN: cycle {result.cycle} is in the baseline of {count(len(result.golden), 'cycle')}."
        case "drift":
            more = len(result.alerts) - 1
            return f"DRIFT: {result.alerts[0].text}" + (f", and {count(more, 'more signal')} moved." if more else ".")
        case "steady":
            return f"NO DRIFT: {_steady(result)}."
        case "collapsed" if result.suspect:
            fall = f"{result.suspect.signal} fell to {result.suspect.values[-1]:.0%}{_within(result.suspect.group)}"
            return f"UNKNOWN: {fall}, but too few runs show it yet. Run another cycle."
    causes = {
        "no cycle": "no cycle is stored. Start with: drifter watch --golden",
        "no golden": "there is no golden cycle. Make one: drifter watch --golden",
        "flawed": f"cycle {result.cycle} can tell nothing: {''.join(result.subjects)}.",
        "new tasks": f"no golden cycle holds {tasks}. Add one: drifter watch --golden",
        "never held": f"most runs of {tasks} fail, and no golden cycle says whether they ever passed.",
        "partial": f"the cycle is partial: it lacks {tasks}.",
        "undecided": f"most runs of {tasks} ask for what the recordings lack. See which: drifter test",
    }
    return f"UNKNOWN: {causes[result.ground]}"


def _steady(result: Watched) -> str:
    if result.acknowledged:
        return f"cycle {result.cycle} shows nothing beyond {count(len(result.acknowledged), 'acknowledged alert')}"
    if any(
        failure.failed * failure.runs_when_golden > failure.failed_when_golden * failure.runs
        for failure in result.failures
    ):
        return f"cycle {result.cycle} has the failures below, which may still be chance"
    return f"cycle {result.cycle} differs from the earlier ones by no more than chance"


def _example(failure: Failure) -> str:
    return described(failure.example) if failure.example else "it was logged as a failure"


def watched(result: Watched) -> list[Block]:
    """`result` has been worded."""
    blocks: list[Block] = [verdict_line(result.headline, result.exit), *map(violation_line, result.violations)]
    tracks = {(track.group, track.signal): track for track in result.tracks}
    for alert in result.alerts:
        blocks += _alert(alert, tracks[alert.group, alert.signal])
    if result.alerts:
        blocks.append(Line("To accept these, and hear of them only if they grow: `drifter watch acknowledge`", "dim"))
    blocks += _failures(result.failures) + _changes_since_golden(result)
    if result.tracks:
        changes = Table(["cycle", "what changed"], [[str(event.cycle), _event(event)] for event in result.events])
        charts: list[Block] = [_chart(track) for track in result.tracks if len(set(track.values)) > 1]
        blocks += [Line(""), *_footer(result)]
        blocks.append(Fold("Every signal", [Line(_COLUMNS, "dim"), _signals(result.tracks), changes]))
        blocks.append(Fold("Charts", charts[:_MOST_CHARTS]))
    return blocks + notes(result.notes)


def _failures(failures: list[Failure]) -> list[Block]:
    rows = []
    for failure in failures[:_MOST_FAILURES]:
        golden = f"{failure.failed_when_golden} of {failure.runs_when_golden}" if failure.runs_when_golden else ""
        rows.append([failure.task, f"{failure.failed} of {failure.runs}", golden, sentence(_example(failure))])
    return [Heading("Failing runs"), Table(["task", "failed", "when golden", "for example"], rows)] if rows else []


def _changes_since_golden(result: Watched) -> list[Block]:
    told = [event for alert in result.alerts for event in alert.consistent_with]
    since = [event for event in result.events if event.cycle > max(result.golden, default=0) and event not in told]
    return notes([f"At cycle {event.cycle} there was a change of {_event(event)}." for event in since[-5:]])


def _footer(result: Watched) -> list[Block]:
    golden = ", ".join(map(str, result.golden))
    lines = [f"Cycle {result.cycle}, {count(result.runs, 'run')}. Golden: {golden}."]
    if result.detects is not None:
        lines.append(f"This suite takes about three cycles to show one task's fall to {result.detects:.0%} good runs.")
    elif any(track.signal == "jobs done" for track in result.tracks):
        lines.append("Three cycles would not show even a task that always fails. Add golden cycles, or --repeats.")
    return [Line(text, "dim") for text in lines]


def _event(event: SettingChange) -> str:
    return f"{event.what} (`{event.before}` to `{event.after}`)"


def _alert(alert: Alert, track: Track) -> list[Block]:
    causes = "; ".join(map(_event, alert.consistent_with))
    story = f"Consistent with a change of {causes}." if causes else "No known setting changed near then."
    chart = _chart(track, track.cycles.index(alert.since))
    return [Heading(alert.text), Line(f"Against the {' and the '.join(alert.against)} cycles. {story}"), chart]


def _chart(track: Track, onset: int | None = None) -> Chart:
    labels = [f"cycle {number}" for number in track.cycles]
    name, factor = (f"{track.signal} (%)", 100) if track.is_rate else (track.signal, 1)
    shaded = () if onset is None else range(onset, len(labels))
    values = [value * factor for value in track.values]
    return Chart(track.group, labels, {name: values}, {"golden": track.golden * factor}, shaded)


def _signals(tracks: list[Track]) -> Table:
    rows = [
        [track.group, track.signal, amount(track.golden, track.is_rate), amount(track.values[-1], track.is_rate)]
        + [str(track.evidence.get(name, "")) for name in _REFERENCES]
        for track in tracks
    ]
    headers = ["group", "signal", "golden", "latest", "evidence: golden", "evidence: recent"]
    return Table(headers, rows, numbers=(2, 3, 4, 5))
