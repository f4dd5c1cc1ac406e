"""What an experiment will cost, as a document."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count
from drifter.report.document import Block, Line, Table, notes

if TYPE_CHECKING:
    from drifter.evaluate.preview import Preview


def preview(found: Preview) -> list[Block]:
    rows = [
        [
            task.id,
            ", ".join(task.comparisons) or "none apply",
            str(task.recordings),
            "-" if task.coverage is None else f"{task.coverage:.0%}",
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
