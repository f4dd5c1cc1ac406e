"""Operators share runs: they are applied together, and a group is split only when it fails."""

from collections import Counter

from drifter.evaluate.faults import IgnoredChange, Lookalike
from drifter.evaluate.result import Comparison, TaskResult
from drifter.mutate.change import ToolAdded


def join(task: TaskResult, members: list[str], parent: str = "") -> Comparison:
    """The arm that applies these operators, which for one alone is its own row."""
    if len(members) == 1:
        arm = task.named(members[0])
    else:
        arm = Comparison(" + ".join(members), members=members)
        task.groups.append(arm)
        for name in members:
            task.named(name).parent = arm.name
    arm.parent = parent
    return arm


def parts(task: TaskResult, group: Comparison) -> list[Comparison]:
    return [comparison for comparison in (*task.groups, *task.comparisons) if comparison.parent == group.name]


def tops(task: TaskResult) -> list[Comparison]:
    """The arms that run while all is well."""
    return [
        comparison for comparison in (*task.groups, *task.comparisons) if comparison.applies and not comparison.parent
    ]


def split(task: TaskResult, group: Comparison) -> list[Comparison]:
    """The operator that the failed runs point at, and the rest; or else two halves."""
    comparisons = parts(task, group)
    if len(comparisons) == 2 or not comparisons:
        return comparisons
    culprit = _culprit(task, group)
    members = sorted(group.members, key=lambda name: name != culprit)
    cut = 1 if culprit else len(members) // 2
    return [join(task, members[:cut], group.name), join(task, members[cut:], group.name)]


def _culprit(task: TaskResult, group: Comparison) -> str | None:
    owners: dict[str, str] = {}
    for name in group.members:
        for change in (change for changes in task.named(name).changes.values() for change in changes):
            owners[change.tool if isinstance(change, ToolAdded) else change.id] = name
    votes = Counter[str]()
    for fault in (fault for run in group.runs if run.outcome for fault in run.outcome.faults[:1]):
        if isinstance(fault, IgnoredChange) and fault.change in owners:
            votes[owners[fault.change]] += 1
        elif isinstance(fault, Lookalike) and fault.tool in owners:
            votes[owners[fault.tool]] += 1
    return next((name for name, _ in votes.most_common(1)), None)
