"""Stored results again: as they were, merged across shards, or under today's assertions and policy."""

from collections.abc import Sequence
from pathlib import Path

from drifter.base.errors import Exit, UsageError
from drifter.config.project import Project
from drifter.evaluate.conclude import conclude, summed_up
from drifter.evaluate.result import Result
from drifter.evaluate.store import read_result, stored
from drifter.sources.recordings import classifier_of


def recall(project: Project, files: Sequence[str], task: str | None, experiment: str | None) -> Result:
    """The given results or else the latest, together with the other shards of the same run."""
    if files:
        parts = [read_result(Path(name)) for name in files]
    else:
        results = stored(project.folders, task, experiment)
        if (latest := next(results, None)) is None:
            about = f" of task `{task}`" if task else ""
            raise UsageError(f"There is no stored experiment{about}. Make one with `drifter run`.")
        parts = [latest]
        if latest.shard and not experiment:
            parts += [
                one
                for one in results
                if one.fingerprint == latest.fingerprint and one.shard and one.shard[1] == latest.shard[1]
            ]
    parts = [part if part.headline else conclude(part, classifier_of(project)) for part in parts]
    result = parts[0]
    by_shard = {part.shard or part.id: part for part in reversed(parts)}
    if result.shard and len({(part.rule, part.shard and part.shard[1]) for part in parts}) > 1:
        raise UsageError("These results are not shards of one run. Give the files of one matrix.")
    tasks = [one for key in sorted(by_shard, key=str) for one in by_shard[key].tasks if task in (None, one.id)]
    result.tasks = tasks
    summed_up(result)
    if result.shard and not (experiment or task):
        _require_all(result, {part.shard[0] for part in parts if part.shard})
    return result


def _require_all(result: Result, present: set[int]) -> None:
    assert result.shard
    missing = ", ".join(str(n) for n in range(1, result.shard[1] + 1) if n not in present)
    result.shard = None
    if missing:
        result.notes.append(f"No result was found for shard {missing}.")
        if result.exit == Exit.OK and not result.allow_inconclusive:
            result.headline = f"UNKNOWN: no result was found for shard {missing}."
            result.exit = Exit.INCONCLUSIVE


def rescore(project: Project, result: Result) -> Result:
    today = {task.id: task.assertions for task in project.config.tasks}
    for task in result.tasks:
        task.assertions = today.get(task.id, task.assertions)
        pattern = task.assertions.answer_matches
        if pattern and any(run.answer is None and run.matched and pattern not in run.matched for run in task.baseline):
            raise UsageError(f"Task `{task.id}` ran under --live-reads, which keeps no answers. Run it again.")
    return conclude(result, classifier_of(project))
