"""What an experiment is likely to cost, and how much of it replay can answer."""

from collections import Counter

from msgspec import Struct

from drifter.evaluate import spending
from drifter.evaluate.conclude import cost_of
from drifter.evaluate.judge import runs_to_pass
from drifter.evaluate.plan import Plan
from drifter.evaluate.setting import Setting
from drifter.replay.coverage import measure


class TaskPreview(Struct):
    id: str
    comparisons: list[str]
    not_applicable: list[str]
    recordings: int
    coverage: float | None
    calls_per_run: dict[str, float]  # by risk
    notes: list[str]


class Preview(Struct):
    tasks: list[TaskPreview]
    expected_runs: int  # for an agent that is steady and unharmed
    most_runs: int
    live_reads: bool
    dollars_per_run: float | None
    seconds_per_run: float | None
    notes: list[str]


def preview(plan: Plan) -> Preview:
    rule = plan.result.rule
    tasks = [_task(setting, rule.floor) for setting in plan.settings]
    notes = list(plan.result.notes)
    if rule.most < runs_to_pass(rule):
        notes.append(f"A pass takes at least {runs_to_pass(rule)} runs an arm, and only {rule.most} are allowed.")
    return Preview(tasks, *plan.runs_needed(), plan.options.live_reads, *_past_cost(plan), notes)


def _task(setting: Setting, floor: float) -> TaskPreview:
    record, tapes = setting.record, setting.library.shelf.tapes
    risks = Counter[str](event.request.rules.kind.risk for tape in tapes for event in tape.events)
    return TaskPreview(
        record.id,
        [one.name for one in record.comparisons if one.applies],
        [one.name for one in record.comparisons if not one.applies],
        len(tapes),
        measure(setting.library, floor, most=30).coverage,
        {risk: round(calls / len(tapes), 1) for risk, calls in risks.most_common()},
        record.notes,
    )


def _past_cost(plan: Plan) -> tuple[float | None, float | None]:
    """Dollars and seconds for one run, going by this agent's latest runs of these tasks."""
    folders = plan.project.folders
    cost = cost_of(run for one in plan.settings for run in spending.recall(folders, one.task.id, one.baseline.agent))
    if not cost.runs:
        return None, None
    return None if cost.dollars is None else cost.dollars / cost.runs, cost.seconds / cost.runs
