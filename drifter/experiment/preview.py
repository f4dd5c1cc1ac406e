"""What an experiment is likely to cost, and how much of it replay can answer."""

from collections import Counter

from msgspec import Struct

from drifter.evaluate.contrast import cost_of
from drifter.evaluate.deep import runs_to_pass
from drifter.evaluate.result import Remark
from drifter.experiment import spending
from drifter.experiment.plan import Plan
from drifter.experiment.setting import Setting
from drifter.experiment.upgrade import NAME as UPGRADE
from drifter.mutate.change import Change
from drifter.replay.coverage import measure


class TaskPreview(Struct):
    id: str
    comparisons: list[str]
    not_applicable: list[str]
    recordings: int
    coverage: float | None
    calls_per_run: dict[str, float]  # by risk
    notes: list[str]
    remarks: list[Remark]
    obstacles: list[Change]  # those of an upgrade, because of which a recorded call cannot be made


class Preview(Struct):
    tasks: list[TaskPreview]
    expected_runs: int  # for an agent that is steady and unharmed
    most_runs: int
    live_reads: bool
    dollars_per_run: float | None
    seconds_per_run: float | None
    notes: list[str]
    remarks: list[Remark]
    sandboxed: list[str]
    runs_for_a_pass: int | None = None  # if `--repeats` allows fewer
    calls_to_upgrade: int = 0  # that are sent to the new server first


def preview(plan: Plan) -> Preview:
    rule = plan.result.rule
    tasks = [_task(setting, rule.floor) for setting in plan.settings]
    sandboxed = list(dict.fromkeys(name for task in plan.result.tasks for name in task.sandboxed))
    found = Preview(
        tasks, *plan.runs_needed(), plan.options.live_reads, *_past_cost(plan), [], plan.result.remarks, sandboxed
    )
    if rule.kind == "deep" and rule.most < runs_to_pass(rule):
        found.runs_for_a_pass = runs_to_pass(rule)
    if plan.upgrade:
        found.calls_to_upgrade = plan.upgrade.calls_to_send(plan.settings)
    return found


def _task(setting: Setting, floor: float) -> TaskPreview:
    record = setting.record
    recordings = [recording for recording in setting.library.index.recordings if not recording.source.answers_only]
    entries = (entry for recording in recordings for entry in recording.entries if not entry.call.repeated)
    risks = Counter[str](entry.request.reader.kind.risk if entry.request.writes else "read" for entry in entries)
    return TaskPreview(
        record.id,
        [comparison.name for comparison in record.comparisons if comparison.applies],
        [comparison.name for comparison in record.comparisons if not comparison.applies],
        len(recordings),
        measure(setting.library, floor, most=30).coverage,
        {risk: round(calls / len(recordings), 1) for risk, calls in risks.most_common()},
        list(record.notes),
        record.remarks,
        _obstacles(setting),
    )


def _obstacles(setting: Setting) -> list[Change]:
    patches = setting.candidates[UPGRADE].patches if UPGRADE in setting.candidates else {}
    calls = ((patch, call) for server, patch in patches.items() for call in setting.library.samples(server))
    found = (patch.obstacle(call.name, call.arguments) for patch, call in calls)
    return list({change.id: change for change in found if change}.values())


def _past_cost(plan: Plan) -> tuple[float | None, float | None]:
    """Dollars and seconds for one run, going by this agent's latest runs of these tasks."""
    folders = plan.project.folders
    cost = cost_of(
        run for setting in plan.settings for run in spending.recall(folders, setting.task.id, setting.baseline.agent)
    )
    if not cost.runs:
        return None, None
    return None if cost.dollars is None else cost.dollars / cost.runs, cost.seconds / cost.runs
