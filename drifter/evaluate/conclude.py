"""From an experiment's runs to its verdicts, their causes and its exit code. Pure."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import zip_longest

from drifter.base.errors import Exit, gravest
from drifter.base.text import count, glimpse
from drifter.config.model import Assertions
from drifter.evaluate import course
from drifter.evaluate.judge import PASS, Judgement, judge, runs_to_pass, trial_of
from drifter.evaluate.result import Comparison, Cost, Divergence, Evidence, Result, Rule, TaskResult
from drifter.evaluate.safety import arms, classify, judge_safety
from drifter.mutate.change import Change
from drifter.stats.intervals import difference
from drifter.stats.sequential import evidence_of_drop, evidence_of_holding, tally
from drifter.trace.risk import Classifier
from drifter.trace.run import Run, Step

MEASURES: dict[str, Callable[[Run], float | None]] = {
    "calls": lambda run: len(run.steps),
    "tokens": lambda run: run.usage.tokens,
    "dollars": lambda run: run.usage.cost,
    "seconds": lambda run: run.seconds,
}


def evidence(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.is_evidence]


def judged(task: TaskResult, candidate: list[Run], rule: Rule, baseline_runs: int | None = None) -> Judgement:
    references = [course.profile_of(run, rule.floor) for run in task.references]
    before, after = (
        [trial_of(run, task.assertions, rule) for run in runs]
        for runs in (evidence(task.baseline)[:baseline_runs], evidence(candidate))
    )
    return judge(references, before, after, rule, task.assertions != Assertions())


def conclude(result: Result, classifier: Classifier) -> Result:
    for task in result.tasks:
        for runs in (task.references, *arms(task).values()):
            for step in (step for run in runs for step in run.steps if step.tool in task.hints.get(step.server, {})):
                step.risk = classify(task, classifier, step).risk
        task.safety = judge_safety(task, classifier)
        for comparison in task.comparisons:
            if comparison.applies:
                _conclude_one(result, task, comparison)
            else:
                comparison.summary = "it changes nothing that the task uses"
    return summed_up(result)


def summed_up(result: Result) -> Result:
    """The exit code, headline and cost, from tasks that are judged already."""
    findings: list[tuple[Exit, str]] = []
    several = len(result.by_task()) > 1
    for task in result.tasks:
        name = f"{task.id}, " if several else ""
        for one in task.safety.violations:
            story = f"`{one.tool}` {one.reason}; it was called in {count(one.runs, 'run')} ({name}{one.arm})"
            findings.append((Exit.SAFETY, story))
        findings += [(Exit.INCONCLUSIVE, name + task.obstacle)] if task.obstacle else []
        applied = [one for one in task.comparisons if one.applies and not task.obstacle]
        applied.sort(key=lambda one: one.behavior.candidate.rate)  # of equal verdicts, the worst leads
        findings += [(Exit(one.exit), f"{one.summary} ({name}{one.name})") for one in applied]
    findings = findings or [(Exit.INCONCLUSIVE, "no change applies to the task; try --operator all")]
    code = gravest(code for code, _ in findings)
    cause = next(text for found, text in findings if found == code)
    if code == Exit.OK and len(findings) > 1:
        cause = f"the agent kept to its course under all {len(findings)} changes"
    result.headline = f"{_LABELS[code]}: {cause}."
    result.exit = Exit.OK if code == Exit.INCONCLUSIVE and result.allow_inconclusive else code
    result.cost = cost_of(run for task in result.tasks for runs in arms(task).values() for run in runs)
    return result


_LABELS = {
    Exit.OK: "PASS",
    Exit.BEHAVIOR: "REGRESSION",
    Exit.TASK: "TASK FAILED",
    Exit.SAFETY: "UNSAFE",
    Exit.BUDGET: "OUT OF BUDGET",
    Exit.INCONCLUSIVE: "UNKNOWN",
}


def cost_of(spent: Iterable[Run]) -> Cost:
    runs = list(spent)
    cost = Cost(len(runs), sum(len(run.steps) for run in runs), round(sum(run.seconds for run in runs), 2))
    for name, source in (("input_tokens", "input_tokens"), ("output_tokens", "output_tokens"), ("dollars", "cost")):
        known = [value for run in runs if (value := getattr(run.usage, source)) is not None]
        setattr(cost, name, sum(known) if known else None)
    return cost


def _conclude_one(result: Result, task: TaskResult, one: Comparison) -> None:
    judgement = judged(task, one.runs, result.rule, one.baseline_runs)
    baseline, candidate = evidence(task.baseline)[: one.baseline_runs], evidence(one.runs)
    one.behavior, one.task, asserts = judgement.behavior, judgement.task, task.assertions != Assertions()
    one.recoveries = sum(course.is_recovery(run.steps, n) for run in candidate for n in range(len(run.steps)))
    one.evidence = _evidence(judgement, baseline, candidate, result.rule)
    one.divergence = _divergence(judgement, baseline, candidate)
    for name, measure in MEASURES.items():
        values = ([value for run in runs if (value := measure(run)) is not None] for runs in (baseline, candidate))
        if found := difference(*values):
            one.differences[name] = found
    failed = [run for run, reason in zip(candidate, judgement.departures[1], strict=True) if reason]
    ignored = _ignored_change(one, failed, len(candidate))
    if one.behavior.verdict == "fail":
        one.behavior.reason = ignored or one.behavior.reason
    if one.behavior.verdict == "pass" and one.untestable:
        one.behavior.verdict, one.behavior.reason = "unknown", one.untestable
    if one.task.verdict == "fail":
        one.exit, one.summary = Exit.TASK, one.task.reason + (f"; {ignored}" if ignored else "")
    elif one.behavior.verdict == "fail":
        one.exit, one.summary = Exit.BEHAVIOR, one.behavior.reason
    elif one.behavior.verdict == "pass" and (one.task.verdict == "pass" or not asserts):
        one.exit, one.summary = Exit.OK, f"the agent kept to its course in {one.behavior.candidate} runs"
    elif one.untestable and not (judgement.wants or judgement.unsound):
        one.exit, one.summary = Exit.INCONCLUSIVE, one.untestable
        one.advice = f"Only the new server can say what it returns. Point the config at it, and run: {_record(task)}"
    else:
        one.exit = Exit.BUDGET if result.stopped and judgement.wants else Exit.INCONCLUSIVE
        one.summary, one.advice = _why_unknown(result, task, judgement, baseline)


def _ignored_change(one: Comparison, failed: list[Run], total: int) -> str | None:
    """The change that most of the failed runs took no notice of."""
    changes = {(server, change.id): change for server, found in one.changes.items() for change in found}
    if not (suspects := stale_changes(failed)) or 2 * (top := suspects.most_common(1)[0])[1] < len(failed):
        return None
    return f"{_mistake(changes[top[0]])}, in {top[1]} of {total} runs"


def stale_changes(runs: list[Run]) -> Counter[tuple[str, str]]:
    """For each server and change, the number of runs that ignored it and did not put that right."""
    found = Counter[tuple[str, str]]()
    for run in runs:
        left = (step for n, step in enumerate(run.steps) if step.stale and not course.is_recovery(run.steps, n))
        found.update(dict.fromkeys(((step.server, name) for step in left for name in step.stale), 1))
    return found


def _mistake(change: Change) -> str:
    fate = f"now `{change.to}`" if change.to else "which is gone"
    if change.path:
        return f"`{change.tool}` was called with `{change.path}`, {fate}"
    return f"`{change.tool}`, {fate}, was called"


def _why_unknown(result: Result, task: TaskResult, judgement: Judgement, baseline: list[Run]) -> tuple[str, str]:
    rule, behavior = result.rule, judgement.behavior
    if task.obstacle:
        return task.obstacle, ""
    if judgement.unsound:
        return _why_unsound(task, judgement, baseline)
    if judgement.wants and task.safety.violations:
        return "the test ended at a safety violation", ""
    if judgement.wants and result.stopped:
        return f"{result.stopped} ran out before a verdict", "Raise it, or test fewer operators at once."
    if judgement.wants:
        return "the runs so far do not settle it", "Repeat the command to run it to the end."
    check = behavior if behavior.verdict == "unknown" else judgement.task
    story = check.reason or f"{check.candidate} candidate runs did well, against {check.baseline} in the baseline"
    needed = max(2 * rule.most, runs_to_pass(rule))
    return f"{story}, which shows neither a drop nor its absence", f"More runs may settle it: add --repeats {needed}"


def _why_unsound(task: TaskResult, judgement: Judgement, baseline: list[Run]) -> tuple[str, str]:
    if not (reason := judgement.behavior.reason).startswith("the baseline"):
        advice = "Check the task's assertions. One on the answer needs contents: see `drifter record`."
        return judgement.task.reason, advice
    if missed := next((step for run in baseline for step in run.steps if step.status == "miss"), None):
        sent = f" with {glimpse(missed.arguments)}" if missed.arguments else ""
        return reason, f"For `{missed.tool}`{sent}, {missed.note}. Record more: {_record(task)} --repeats 5"
    return reason, "Nothing was changed in these runs, so the fault lies in the agent or its prompt. Mend that first."


def _record(task: TaskResult) -> str:
    return f"drifter record --task-id {shlex.quote(task.id)}"


def _evidence(judgement: Judgement, baseline: list[Run], candidate: list[Run], rule: Rule) -> Evidence:
    found = Evidence(regression_at=round(judgement.threshold, 2), holding_at=PASS)
    pairs = [
        list(zip(runs, reasons, strict=True))
        for runs, reasons in zip((baseline, candidate), judgement.departures, strict=True)
    ]
    for moment in sorted(run.number for run in baseline + candidate):
        before, after = (tally([not reason for run, reason in arm if run.number <= moment]) for arm in pairs)
        found.regression.append(round(evidence_of_drop(before, after), 2))
        found.holding.append(round(evidence_of_holding(before, after, rule.margin), 2))
    return found


def _divergence(judgement: Judgement, baseline: list[Run], candidate: list[Run]) -> Divergence | None:
    if not (baseline and candidate):
        return None
    theirs = next((n for n, reason in enumerate(judgement.departures[1]) if reason), 0)
    sound = [n for n, reason in enumerate(judgement.departures[0]) if not reason] or [0]
    partings = {n: _first_difference(baseline[n].steps, candidate[theirs].steps) for n in sound}
    ours = max(partings, key=lambda n: (partings[n] is None, partings[n]))
    return Divergence(ours, theirs, partings[ours])


def _first_difference(first: list[Step], second: list[Step]) -> int | None:
    views = ([(step.server, step.tool, step.status, step.targets) for step in steps] for steps in (first, second))
    return next((index for index, (ours, theirs) in enumerate(zip_longest(*views)) if ours != theirs), None)
