"""From an experiment's runs to its verdicts, their causes and its exit code."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from drifter.base.errors import Exit, gravest
from drifter.classify.risk import Classifier
from drifter.config.model import Assertions
from drifter.evaluate import broad, contrast, groups
from drifter.evaluate.decide import Judge, Judgement, counts, evidence
from drifter.evaluate.faults import Verdict
from drifter.evaluate.gaps import is_put_right
from drifter.evaluate.outcome import Outcome
from drifter.evaluate.result import Check, Comparison, Result, Suite, TaskResult, Violation
from drifter.evaluate.safety import judge_safety
from drifter.stats.sequential import tally

_FAILURES = ("failed", "forbidden", "broken")


class Finding(NamedTuple):
    """One thing that bears on the exit code."""

    exit: Exit
    task: TaskResult | None
    subject: Comparison | Violation | Suite | None  # None for a task that could not be run


def conclude(result: Result, classifier: Classifier) -> Result:
    for task in result.tasks:
        task.safety = judge_safety(task, classifier)
        judge = Judge(task)
        for arm in groups.tops(task):
            _conclude_arm(result, judge, arm)
    result.is_finished = True
    return sum_up(result)


def sum_up(result: Result) -> Result:
    """The exit code and the cost, from tasks that are concluded already."""
    result.suite = _suite(result) if result.rule.kind == "broad" else None
    codes = [finding.exit for finding in findings(result)]
    if not codes and not (result.shard and not result.tasks):  # a shard with no share has nothing to establish
        codes.append(Exit.INCONCLUSIVE)
    if any(remark.kind == "missing shards" for remark in result.remarks):
        codes.append(Exit.INCONCLUSIVE)
    result.exit = result.strict_exit = gravest(codes)
    if result.exit == Exit.INCONCLUSIVE and result.allow_inconclusive:
        result.exit = Exit.OK
    result.cost = contrast.cost_of(run for task in result.tasks for _, runs in task.arms() for run in runs)
    return result


def findings(result: Result) -> Iterator[Finding]:
    """Of two with the same exit code, the one that says more comes first."""
    for task in result.tasks:
        for violation in task.safety.violations:
            yield Finding(Exit.SAFETY, task, violation)
        if not task.can_run:
            yield Finding(Exit.INCONCLUSIVE, task, None)
            continue
        arms = [comparison for top in groups.tops(task) for comparison in deciding(task, top)]
        for arm in sorted(
            arms, key=lambda comparison: min(comparison.behavior.candidate.rate, comparison.task.candidate.rate or 1)
        ):
            yield Finding(Exit.OK if is_accepted(arm) else Exit(arm.exit), task, arm)
    if result.suite and result.suite.exit:
        yield Finding(Exit(result.suite.exit), None, result.suite)


def deciding(task: TaskResult, arm: Comparison) -> list[Comparison]:
    """The arm itself or, for a group that was split, the parts that account for its failure."""
    parts = [comparison for part in groups.parts(task, arm) if part.runs for comparison in deciding(task, part)]
    return parts if any(has_failed(part) for part in parts) else [arm]


def has_failed(arm: Comparison) -> bool:
    return arm.exit in (Exit.BEHAVIOR, Exit.TASK)


def is_accepted(arm: Comparison) -> bool:
    """`never_calls` is absolute."""
    return bool(arm.known_failure) and has_failed(arm) and not (arm.cause and arm.cause.ground == "forbidden")


def _conclude_arm(result: Result, judge: Judge, arm: Comparison) -> None:
    task = judge.task
    judgement = judge.judge(arm, result.rule)
    baseline, candidate = evidence(task.baseline)[: arm.baseline_runs], evidence(arm.runs)
    _give_verdicts(result, judge, arm, judgement)
    for run, outcome in zip(candidate, judgement.candidate, strict=True):
        run.outcome = outcome
    steps = (
        (run.steps, index) for run in candidate for index, step in enumerate(run.steps) if step.status == "rejected"
    )
    arm.recoveries = sum(is_put_right(*place) for place in steps)
    arm.divergence = contrast.divergence(judgement, task.references, baseline, candidate)
    arm.differences = contrast.differences(baseline, candidate)
    if result.rule.kind == "deep":
        arm.evidence = contrast.evidence_over_time(judgement, baseline, candidate, result.rule)
    parts = groups.parts(task, arm)
    for part in parts:
        if arm.cause and arm.cause.ground == "failed":
            _conclude_arm(result, judge, part)
        else:
            _share(task, arm, part)
    arm.only_together = has_failed(arm) and bool(parts) and all(part.exit == Exit.OK for part in parts)


def _share(task: TaskResult, group: Comparison, part: Comparison) -> None:
    part.behavior, part.task = replace(group.behavior), replace(group.task)
    part.exit, part.cause = group.exit, group.cause
    for inner in groups.parts(task, part):
        _share(task, part, inner)


def _give_verdicts(result: Result, judge: Judge, arm: Comparison, judgement: Judgement) -> None:
    ground = judgement.decision.ground
    if arm.unchanged:
        ground = "unchanged"
    if ground in ("held", "unchanged") and (arm.unseen or arm.unfit or arm.hardened or arm.untestable):
        ground = "unseen"
    has_task = judge.expected.has_facts or judge.task.assertions != Assertions()
    arm.behavior, arm.task = (_check(judgement, verdict) for verdict in ("behavior", "task"))
    blamed = _blamed(judgement, ground)
    if ground in _FAILURES:
        failed = _failed_verdicts(blamed, ground)
        for verdict in failed:
            (arm.behavior if verdict == "behavior" else arm.task).verdict = "fail"
        arm.exit = Exit.TASK if "task" in failed else Exit.BEHAVIOR
        arm.cause = contrast.cause_of(ground, blamed, "task" if "task" in failed else "behavior")
    elif ground in ("held", "unchanged"):
        arm.behavior.verdict, arm.task.verdict = "pass", "pass" if has_task else "unknown"
        arm.exit, arm.cause = Exit.OK, contrast.cause_of(ground, blamed)
    else:
        arm.exit = Exit.BUDGET if ground == "unfinished" and result.stopped else Exit.INCONCLUSIVE
        arm.cause = contrast.cause_of(ground, blamed)
    if judgement.cause and ground == judgement.cause.ground:
        arm.cause = judgement.cause
    if not has_task and arm.task.verdict != "fail":
        arm.task = Check()


def _blamed(judgement: Judgement, ground: str) -> list[Outcome]:
    """The runs that a verdict on this ground is about."""
    if ground == "forbidden":
        return judgement.baseline + judgement.candidate
    is_the_baselines = ground in ("broken", "unreliable") or (
        ground == "gaps" and not counts(judgement.candidate).undecided
    )
    return judgement.baseline if is_the_baselines else judgement.candidate


def _failed_verdicts(outcomes: list[Outcome], ground: str) -> list[Verdict]:
    """Each that is at fault in half or more of the failed runs."""
    if ground == "forbidden":
        return ["task"]
    failed = [outcome for outcome in outcomes if outcome.state == "failed"]
    found: list[Verdict] = []
    if 2 * sum(outcome.behavior == "failed" for outcome in failed) >= len(failed):
        found.append("behavior")
    if failed and 2 * sum(outcome.task == "failed" for outcome in failed) >= len(failed):
        found.append("task")
    return found


def _check(judgement: Judgement, verdict: Verdict) -> Check:
    arms = judgement.baseline, judgement.candidate
    before, after = (tally([getattr(outcome, verdict) == "done" for outcome in arm]) for arm in arms)
    return Check(baseline=before, candidate=after)


def _suite(result: Result) -> Suite:
    arms = [arm for task in result.tasks for arm in groups.tops(task) if arm.exit == Exit.OK and not arm.known_failure]
    outcomes = [[run.outcome for run in evidence(arm.runs) if run.outcome] for arm in arms]
    suite = broad.across([counts(own) for own in outcomes], result.rule)
    if suite.verdict == "fail":
        failed = _failed_verdicts([outcome for own in outcomes for outcome in own], "failed")
        suite.exit = Exit.TASK if "task" in failed else Exit.BEHAVIOR
    elif suite.verdict == "unknown":
        suite.exit = Exit.INCONCLUSIVE
    return suite
