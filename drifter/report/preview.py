"""What an experiment will cost, as a document."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count
from drifter.report.document import Block, Line, Table, notes

if TYPE_CHECKING:
    from drifter.evaluate.preview import Preview, TaskPreview


def preview(found: Preview) -> list[Block]:
    runs = f"{count(found.expected_runs, 'agent run')} if all is well{_cost(found)}, and at most {found.most_runs:,}."
    reach = "Only missed reads reach a live server." if found.live_reads else "No call reaches a live server."
    skipped = [task for task in found.tasks if task.not_applicable]
    return [
        Line(f"{runs} {reach}", strong=True),
        Table(["task", "changes", "recordings", "coverage", "calls per run"], [*map(_row, found.tasks)], (2, 3)),
        *(Line(f"Not applicable to {task.id}: {', '.join(task.not_applicable)}", "dim") for task in skipped),
        *notes([*(note for task in found.tasks for note in task.notes), *found.notes]),
    ]


def _row(task: TaskPreview) -> list[str]:
    coverage = "-" if task.coverage is None else f"{task.coverage:.0%}"
    calls = ", ".join(f"{number:g} {risk}" for risk, number in task.calls_per_run.items())
    return [task.id, ", ".join(task.comparisons) or "none apply", str(task.recordings), coverage, calls]


def _cost(found: Preview) -> str:
    parts = [] if found.dollars_per_run is None else [f"${found.dollars_per_run * found.expected_runs:.2f}"]
    if found.seconds_per_run is not None:
        parts.append(f"{_duration(found.seconds_per_run * found.expected_runs)} of agent time")
    return f" (about {' and '.join(parts)})" if parts else ""


def _duration(seconds: float) -> str:
    return f"{max(1, seconds):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
