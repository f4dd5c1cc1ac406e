"""Carrying out a plan: ask the rule what to run, run it, and ask again."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from drifter.base.text import count
from drifter.evaluate import spending
from drifter.evaluate.blame import blame
from drifter.evaluate.conclude import conclude, evidence, judged
from drifter.evaluate.plan import Plan
from drifter.evaluate.player import Player
from drifter.evaluate.result import Comparison, Result
from drifter.evaluate.safety import arms, judge_safety
from drifter.evaluate.setting import Arm, Setting
from drifter.evaluate.store import BASELINE, Journal
from drifter.sources.recordings import classifier_of
from drifter.trace.run import Run

# Takes a line that says what is being done now.
Progress = Callable[[str], None]


class _Turn(NamedTuple):
    setting: Setting
    comparison: Comparison | None  # None for the baseline

    @property
    def name(self) -> str:
        return self.comparison.name if self.comparison else BASELINE

    @property
    def arm(self) -> Arm:
        return self.setting.candidates[self.comparison.name] if self.comparison else self.setting.baseline


def run_experiment(plan: Plan, progress: Progress = lambda _: None) -> Result:
    result, classifier = plan.result, classifier_of(plan.project)
    fewest = plan.runs_needed()[0]
    with Journal(plan.project.folders, result, resume=not plan.options.fresh) as journal:
        done = sum(len(runs) for task in result.tasks for runs in arms(task).values())
        if done:
            result.notes.append(f"Resumed an interrupted experiment after {count(done, 'run')}; --fresh starts anew.")

        def keep(turn: _Turn, run: Run) -> None:
            nonlocal done
            run.number = done = done + 1
            (turn.comparison.runs if turn.comparison else turn.setting.record.baseline).append(run)
            journal.add(turn.setting.task.id, turn.name, run)

        with Player(plan.project, plan.options) as player:
            while (turns := list(islice(_wanted(plan), plan.options.jobs))) and player.can_go_on():
                task, arm = turns[0].setting.task.id, turns[0].name or "baseline"
                progress(f"run {done + 1} (of {fewest} if all is well): {task}, {arm}")
                player.play_all([(turn.setting, turn.arm) for turn in turns], lambda n, run: keep(turns[n], run))
            result.stopped = player.stopped
            if plan.options.blame:
                conclude(result, classifier)
                _blame_failures(plan, player, progress)
        journal.finish(conclude(result, classifier))
    for setting in plan.settings:
        spending.remember(plan.project.folders, setting.task.id, setting.baseline.agent, setting.record.baseline)
    return result


def _blame_failures(plan: Plan, player: Player, progress: Progress) -> None:
    for setting in plan.settings:
        for comparison in setting.record.comparisons:
            if "fail" in (comparison.behavior.verdict, comparison.task.verdict) and comparison.changes:
                progress(f"blame: {setting.task.id}, {comparison.name}")
                comparison.blame = blame(setting, comparison, plan.result.rule, player)


def _wanted(plan: Plan) -> Iterator[_Turn]:
    """The runs that are needed next whatever the others show, most urgent first."""
    for setting in plan.settings:
        task, baseline = setting.record, 0
        undecided = [one for one in task.comparisons if one.applies and one.baseline_runs is None]
        if task.obstacle or not undecided:
            continue
        # What the task itself uses is known only once the baseline has been taken.
        if any(one.runs for one in task.comparisons) and judge_safety(task, setting.library.classifier).violations:
            continue
        for comparison in undecided:
            judgement = judged(task, comparison.runs, plan.result.rule)
            if judgement.wants == "candidate":
                yield from [_Turn(setting, comparison)] * judgement.at_least
            elif judgement.wants == "baseline":
                yield from [_Turn(setting, None)] * (judgement.at_least - baseline)
                baseline = max(baseline, judgement.at_least)
            else:
                comparison.baseline_runs = len(evidence(task.baseline))
