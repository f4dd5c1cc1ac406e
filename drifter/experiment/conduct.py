"""Carrying out a plan: ask the rule what to run, run it, and ask again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from drifter.evaluate import groups
from drifter.evaluate.conclude import conclude, deciding, has_failed
from drifter.evaluate.needs import needs_of
from drifter.evaluate.outcome import Judged
from drifter.evaluate.result import BASELINE, Comparison, Remark, Result
from drifter.evaluate.safety import judge_safety
from drifter.experiment import spending
from drifter.experiment.blame import blame
from drifter.experiment.offers import offer
from drifter.experiment.plan import Plan
from drifter.experiment.player import Player
from drifter.experiment.schedule import Schedule
from drifter.experiment.setting import Arm, Setting
from drifter.experiment.store import Journal
from drifter.recordings.opening import classifier_of

# Takes the number of the next run, its task and its arm.
type Progress = Callable[[int, str, str], None]


@dataclass(frozen=True)
class _Turn:
    task: str
    name: str
    setting: Setting = field(compare=False)
    comparison: Comparison | None = field(compare=False)  # None for the baseline

    @property
    def arm(self) -> Arm:
        return self.setting.arm(self.comparison)


def run_experiment(plan: Plan, progress: Progress = lambda *_: None) -> Result:
    result, project = plan.result, plan.project
    if plan.upgrade:
        result.fingerprint = plan.upgrade.see_results(plan.settings, result.fingerprint)
    with Journal(project, result, plan.agent_files, resume=not plan.options.fresh) as journal:
        with Player(project, plan.options) as player:
            conductor = _Conductor(plan, journal, Schedule(player, plan.options.jobs), progress)
            if conductor.runs:
                result.remarks.append(Remark("resumed", number=conductor.runs))
            conductor.schedule.play(conductor.wanted, conductor.keep)
            result.stopped = player.budget.ran_out
            conclude(result, classifier_of(project))
            if _blame_failures(plan, player, progress):
                conclude(result, classifier_of(project))
        for setting in plan.settings:
            offer(project, setting, player.offers.get(setting.task.id, []))
        journal.finish(result)
    for setting in plan.settings:
        own = (
            comparison
            for comparison in (*setting.record.groups, *setting.record.comparisons)
            if comparison.kind != "agent"
        )
        runs = [*setting.record.baseline, *(run for comparison in own for run in comparison.runs)]
        spending.remember(project.folders, setting.task.id, setting.baseline.agent, runs)
    return result


class _Conductor:
    def __init__(self, plan: Plan, journal: Journal, schedule: Schedule[_Turn], progress: Progress) -> None:
        self._plan, self._journal, self.schedule, self._progress = plan, journal, schedule, progress
        self.runs = sum(len(runs) for task in plan.result.tasks for _, runs in task.arms())
        self._needs: dict[str, dict[_Turn, int]] = {}  # by task, until it has another run

    def keep(self, turn: _Turn, run: Judged) -> None:
        self.runs += 1
        run.number = self.runs
        (turn.comparison.runs if turn.comparison else turn.setting.record.baseline).append(run)
        self._journal.add(turn.task, turn.name, run)
        self._needs.pop(turn.task, None)

    def wanted(self) -> Iterator[tuple[_Turn, int]]:
        for setting in self._plan.settings:
            if setting.task.id not in self._needs:
                self._needs[setting.task.id] = self._needs_of(setting)
            for turn, runs in self._needs[setting.task.id].items():
                if runs > self.schedule.under_way(turn):
                    self._progress(self.runs + 1, turn.task, turn.name)
                    yield turn, runs

    def _needs_of(self, setting: Setting) -> dict[_Turn, int]:
        task = setting.record
        if not task.can_run or _is_unsafe(setting):
            return {}

        def turn(arm: Comparison | None) -> _Turn:
            return _Turn(task.id, arm.name if arm else BASELINE, setting, arm)

        known = len(task.groups)
        needs = needs_of(setting.judge, self._plan.result.rule, lambda arm: bool(self.schedule.under_way(turn(arm))))
        for name in dict.fromkeys(group.parent for group in task.groups[known:]):
            parts = groups.parts(task, task.named(name))
            self._journal.add_split(task.id, name, [part.members or [part.name] for part in parts])
        return {turn(arm): runs for arm, runs in needs}


def _is_unsafe(setting: Setting) -> bool:
    """A violation ends a task's test. With no recording, what the task uses is known only after its baseline."""
    task = setting.record
    is_known = bool(task.references) or any(runs for name, runs in task.arms() if name != BASELINE)
    return is_known and bool(judge_safety(task, setting.library.classifier).violations)


def _blame_failures(plan: Plan, player: Player, progress: Progress) -> bool:
    """On request, and always where operators fail only together. Says whether there were any."""
    found = False
    for setting in plan.settings:
        task = setting.record
        for arm in (arm for top in groups.tops(task) for arm in deciding(task, top)):
            is_regression = has_failed(arm) and arm.cause is not None and arm.cause.ground == "failed"
            if is_regression and task.changes_of(arm) and (plan.options.blame or arm.only_together):
                progress(plan.result.cost.runs + 1, task.id, f"{arm.name} (blame)")
                arm.blame, found = blame(setting, arm, plan.result.rule, player), True
    return found
