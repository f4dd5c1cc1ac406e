"""The smaller results, as documents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count, quoted
from drifter.report.document import Block, Heading, Line, Table, Tone, notes

if TYPE_CHECKING:
    from drifter.evaluate.doctor import Checkup
    from drifter.evaluate.fixtures import Inspection
    from drifter.evaluate.manifests import ManifestDiff
    from drifter.evaluate.mining import Proposal
    from drifter.evaluate.preview import Preview
    from drifter.evaluate.recording import Recorded
    from drifter.evaluate.setup import Setup
    from drifter.record.usage import CorpusUsage
    from drifter.replay.coverage import Coverage, Curve

_TONES: dict[str, Tone] = {
    "breaking": "bad",
    "risky": "warn",
    "safe": "good",
    "problem": "bad",
    "warning": "warn",
    "ok": "good",
}


def usage(found: CorpusUsage) -> list[Block]:
    if not found.sessions:
        return [
            *notes(found.problems),
            Line("Nothing is recorded yet. `drifter init --wire` puts the recorder in place."),
        ]
    rows = [
        [row.server, row.tool, *(f"{n:,}" for n in (row.calls, row.errors, row.faults, row.unanswered, row.retries))]
        + ["" if ms is None else f"{ms:,.1f}" for ms in (row.p50_ms, row.p95_ms, row.p99_ms)]
        for row in found.tools
    ]
    headers = ["server", "tool", "calls", "errors", "faults", "unanswered", "retries", "p50 ms", "p95 ms", "p99 ms"]
    total = f"{count(sum(row.calls for row in found.tools), 'call')} in {count(found.sessions, 'session')}"
    blocks: list[Block] = [Line(total, strong=True), Table(headers, rows, numbers=range(2, 10))]
    blocks += [
        Line(f"Never used on {server}: {quoted(names)}", "dim") for server, names in found.never_used.items() if names
    ]
    for change in found.manifest_changes[-10:]:
        kinds = {"added": change.added, "removed": change.removed, "changed": change.changed}
        what = "; ".join(f"{kind} {quoted(names)}" for kind, names in kinds.items() if names)
        blocks.append(
            Line(f"The tools of {change.server} changed on {change.at:%Y-%m-%d at %H:%M} UTC: {what}", "warn")
        )
    return blocks + notes(found.problems)


def coverage(found: Coverage) -> list[Block]:
    if found.coverage is None:
        return [Line("Coverage is unknown: it takes two recordings, so that one can be held out."), *notes(found.notes)]
    tiers = ", ".join(f"{calls:,} {tier}" for tier, calls in sorted(found.tiers.items()))
    basis = f"{tiers}; {count(found.sessions, 'session')}"
    headline = f"Replay would answer {found.coverage:.0%} of a new session's calls ({basis})."
    rows = [
        [
            row.server,
            row.tool,
            f"{row.calls:,}",
            f"{row.coverage:.0%}",
            ", ".join(f"{k} ({n})" for k, n in row.misses_by_argument.items()),
        ]
        for row in found.tools
    ]
    blocks: list[Block] = [Line(headline, "good" if found.coverage >= found.floor else "warn", strong=True)]
    blocks.append(Table(["server", "tool", "calls", "answered", "misses come from"], rows, numbers=(2, 3)))
    return blocks + (_curve(found.curve, found.floor) if found.curve else []) + notes(found.notes)


def _curve(curve: Curve, floor: float) -> list[Block]:
    rows = [
        [f"{p.sessions:,}", f"{p.mean:.0%}", f"{p.low:.0%} to {p.high:.0%}", "█" * round(30 * p.mean)]
        for p in curve.points
    ]
    outlook = {
        "enough": f"It is above the floor of {floor:.0%}.",
        "climbing": f"It is climbing: about {count(curve.more_needed or 0, 'more recording')} would reach {floor:.0%}.",
        "flattened": f"It has flattened below {floor:.0%}, so more of the same will not help. See the arguments above, "
        "`ignore_arguments` and --live-reads.",
        "unknown": "There are too few sessions to tell where it is heading.",
    }
    table = Table(["sessions", "coverage", "spread", ""], rows, numbers=(0, 1, 2))
    return [Heading(f"Against corpus size (seed {curve.seed})"), table, Line(outlook[curve.trend])]


def manifest_diff(found: ManifestDiff) -> list[Block]:
    if not found.changes:
        return [Line("No change that an agent would notice.", "good", strong=True)]
    severities = [change.severity for change in found.changes]
    headline = ", ".join(f"{severities.count(severity)} {severity}" for severity in dict.fromkeys(severities))
    used = any(change.calls for change in found.changes)
    rows = [
        [
            Line(one.severity, _TONES[one.severity]),
            Line(one.text),
            Line(str(one.calls or "")),
            Line(", ".join(one.tasks)),
        ][: 4 if used else 2]
        for one in found.changes
    ]
    headers = ["", "change", "recorded calls", "tasks"] if used else ["", ""]
    return [
        Line(f"{count(len(severities), 'change')}: {headline}", _TONES[severities[0]], strong=True),
        Table(headers, rows, (2,)),
    ]


def preview(found: Preview) -> list[Block]:
    rows = [
        [
            task.id,
            ", ".join(task.comparisons) or "none apply",
            str(task.recordings),
            "unknown" if task.coverage is None else f"{task.coverage:.0%}",
            ", ".join(f"{calls:g} {risk}" for risk, calls in task.calls_per_run.items()),
        ]
        for task in found.tasks
    ]
    costs = [] if found.dollars_per_run is None else [f"${found.dollars_per_run * found.expected_runs:.2f}"]
    costs += (
        []
        if found.seconds_per_run is None
        else [f"{_duration(found.seconds_per_run * found.expected_runs)} of agent time"]
    )
    cost = f" (about {' and '.join(costs)})" if costs else ""
    reach = (
        "Missed reads go to the live servers; nothing else does."
        if found.live_reads
        else "No call reaches a live server."
    )
    blocks: list[Block] = [
        Line(
            f"{count(found.expected_runs, 'agent run')} if all is well{cost}, and at most {found.most_runs:,}. {reach}",
            strong=True,
        ),
        Table(["task", "changes", "recordings", "coverage", "calls per run"], rows, numbers=(2, 3)),
    ]
    blocks += [
        Line(f"Not applicable to {t.id}: {', '.join(t.not_applicable)}", "dim") for t in found.tasks if t.not_applicable
    ]
    return blocks + notes([*(note for task in found.tasks for note in task.notes), *found.notes])


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def recorded(found: Recorded) -> list[Block]:
    blocks: list[Block] = [
        Line(f"Recording {number}: {count(take.calls, 'call')}, {take.new_calls} new.")
        for number, take in enumerate(found.takes, 1)
    ]
    blocks += [Line(note) for note in found.notes]
    if problem := found.takes[-1].problem:
        return [*blocks, Line(f"{problem[0].upper()}{problem[1:]}.", "warn", strong=True)]
    done = (
        f"Saved in {found.fixture}."
        if any(take.added for take in found.takes)
        else f"{found.fixture} held all of it already."
    )
    advice = (
        f"Next: `drifter run`. To let git see a new fixture, read it and run `drifter fixture approve {found.task}`."
    )
    return [*blocks, Line(done, "good", strong=True), Line(advice, "dim")]


def inspections(found: list[Inspection]) -> list[Block]:
    blocks: list[Block] = [] if found else [Line("There is no fixture yet. Make one with `drifter record`.")]
    for one in found:
        seen = "visible to git" if one.approved else "hidden from git"
        state = f"{count(one.recordings, 'recording')}, {count(one.calls, 'call')}, {seen}"
        blocks.append(Line(one.error or f"{one.path}: {state}", "bad" if one.error or one.secrets else "good"))
        blocks += [Line(f"  There is a secret in {where}. Replace it with [REDACTED].", "bad") for where in one.secrets]
        blocks += [
            Line(f"  Personal data? {number} that look like a {kind}.", "warn") for kind, number in one.personal.items()
        ]
        blocks += [Line(f"  Blocked when it was recorded: {quoted(one.blocked)}.", "warn")] if one.blocked else []
    return blocks


def checkup(found: Checkup) -> list[Block]:
    return [Table(["", "", ""], [[Line(one.state, _TONES[one.state]), one.subject, one.text] for one in found.checks])]


def setup(found: Setup) -> list[Block]:
    blocks: list[Block] = [Line(f"Edited {path}. Restart its client.", "good") for path in found.edited]
    if found.written:
        servers = f"with {quoted(found.servers)}" if found.servers else "but found no MCP server: add one to it"
        agent = (
            f"The agent is {found.agent}." if found.agent else "No known client is installed: add your `agent` to it."
        )
        blocks.append(Line(f"Wrote {found.config} {servers}. {agent}", strong=True))
        if found.variables:
            blocks.append(
                Line(
                    "What looked secret was left out. Set these before you record: "
                    f"{', '.join(dict.fromkeys(found.variables))}",
                    "warn",
                )
            )
        blocks.append(Line('Next: `drifter record "what the agent should do"`', "dim"))
    return blocks + notes(found.notes)


def proposals(found: list[Proposal]) -> list[Block]:
    if not found:
        return [Line("No workflow recurs yet that is not a task already. It takes two sessions that share two steps.")]
    rows = [[one.task.id, str(one.sessions), " → ".join(one.steps)] for one in found]
    advice = (
        'To add one: `drifter tasks approve TASK --prompt "what the agent was asked"`. --json shows the assertions.'
    )
    return [Table(["task", "sessions", "workflow"], rows, numbers=(1,)), Line(advice, "dim")]
