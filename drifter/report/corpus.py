"""What the recordings show, as documents: usage, coverage and proposed tasks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count, quoted
from drifter.report.document import Block, Heading, Line, Table, notes

if TYPE_CHECKING:
    from drifter.corpus.stats import CorpusUsage
    from drifter.replay.coverage import Coverage, Curve
    from drifter.tasks.mine import Proposal


def usage(corpus_usage: CorpusUsage) -> list[Block]:
    if not corpus_usage.sessions:
        advice = "Nothing is recorded yet. `drifter init --wire` puts the recorder in place."
        return [*notes(corpus_usage.problems), Line(advice)]
    rows = [
        [row.server, row.tool, *(f"{n:,}" for n in (row.calls, row.errors, row.faults, row.unanswered, row.retries))]
        + ["" if ms is None else f"{ms:,.1f}" for ms in (row.p50_ms, row.p95_ms, row.p99_ms)]
        for row in corpus_usage.tools
    ]
    headers = ["server", "tool", "calls", "errors", "faults", "unanswered", "retries", "p50 ms", "p95 ms", "p99 ms"]
    total = (
        f"{count(sum(row.calls for row in corpus_usage.tools), 'call')} in {count(corpus_usage.sessions, 'session')}"
    )
    blocks: list[Block] = [Line(total, strong=True), Table(headers, rows, numbers=range(2, 10))]
    unused = corpus_usage.never_used.items()
    blocks += [Line(f"Never used on {server}: {quoted(names)}", "dim") for server, names in unused if names]
    for change in corpus_usage.manifest_changes[-10:]:
        kinds = {"added": change.added, "removed": change.removed, "changed": change.changed}
        what = "; ".join(f"{kind} {quoted(names)}" for kind, names in kinds.items() if names)
        when = f"{change.at:%Y-%m-%d at %H:%M} UTC"
        blocks.append(Line(f"The tools of {change.server} changed on {when}: {what}", "warn"))
    return blocks + notes(corpus_usage.problems)


def coverage(found: Coverage) -> list[Block]:
    if found.coverage is None:
        return [Line("Coverage is unknown: it takes two recordings, so that one can be held out."), *notes(found.notes)]
    tiers = ", ".join(f"{calls:,} {tier}" for tier, calls in sorted(found.tiers.items()))
    basis = f"{tiers}; {count(found.sessions, 'session')}"
    headline = f"Replay would answer {found.coverage:.0%} of a new session's calls ({basis})."
    rows = []
    for row in found.tools:
        causes = ", ".join(f"{name} ({misses})" for name, misses in row.misses_by_argument.items())
        rows.append([row.server, row.tool, f"{row.calls:,}", f"{row.coverage:.0%}", causes])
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


def proposals(found: list[Proposal]) -> list[Block]:
    if not found:
        return [Line("No workflow recurs yet that is not a task already. It takes two sessions that share two steps.")]
    rows = [[proposal.task.id, str(proposal.sessions), " → ".join(proposal.steps)] for proposal in found]
    advice = 'To add one: `drifter tasks approve TASK --prompt "what it was asked"`. --json shows the assertions.'
    return [Table(["task", "sessions", "workflow"], rows, numbers=(1,)), Line(advice, "dim")]
