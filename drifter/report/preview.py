"""What an experiment will cost, as a document."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count, quoted
from drifter.report.document import Block, Line, Table, notes
from drifter.report.sentences import with_remarks

if TYPE_CHECKING:
    from drifter.experiment.preview import Preview, TaskPreview


def worded(found: Preview) -> Preview:
    for task in found.tasks:
        task.notes = with_remarks(task.notes, task.remarks, task.id)
        task.notes += [f"Cannot be mapped: {change}." for change in task.obstacles]
    found.notes = with_remarks(found.notes, found.remarks, "")
    if found.runs_for_a_pass:
        found.notes.append(f"A pass takes at least {found.runs_for_a_pass} runs, which is more than --repeats allows.")
    return found


def preview(found: Preview) -> list[Block]:
    runs = f"{count(found.expected_runs, 'agent run')} if all is well{_cost(found)}, and at most {found.most_runs:,}."
    blocks: list[Block] = [Line(f"{runs} {_reach(found)}", strong=True)]
    rows = [_row(task) for task in found.tasks]
    blocks.append(Table(["task", "changes", "recordings", "coverage", "calls per run"], rows, (2, 3)))
    for task in (task for task in found.tasks if task.not_applicable):
        blocks.append(Line(f"Not applicable to {task.id}: {', '.join(task.not_applicable)}", "dim"))
    return blocks + notes([*(note for task in found.tasks for note in task.notes), *found.notes])


def _reach(found: Preview) -> str:
    parts = []
    if found.calls_to_upgrade:
        parts.append(f"The new server is sent {count(found.calls_to_upgrade, 'recorded call')} first.")
    if found.sandboxed:
        parts.append(f"What is not recorded goes to a sandbox of {quoted(found.sandboxed)}.")
    if found.live_reads:
        parts.append("Missed reads reach a live server.")
    return " ".join(parts) or "No call reaches a live server."


def _row(task: TaskPreview) -> list[str]:
    coverage = "-" if task.coverage is None else f"{task.coverage:.0%}"
    calls = ", ".join(f"{number:g} {risk}" for risk, number in task.calls_per_run.items())
    return [
        task.id,
        ", ".join(task.comparisons).replace("today", "none") or "none apply",
        str(task.recordings),
        coverage,
        calls,
    ]


def _cost(found: Preview) -> str:
    parts = [] if found.dollars_per_run is None else [f"${found.dollars_per_run * found.expected_runs:.2f}"]
    if found.seconds_per_run is not None:
        parts.append(f"{_duration(found.seconds_per_run * found.expected_runs)} of agent time")
    return f" (about {' and '.join(parts)})" if parts else ""


def _duration(seconds: float) -> str:
    return f"{max(1, seconds):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
