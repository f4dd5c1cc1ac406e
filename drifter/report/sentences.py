"""Putting a result into words. A result of 0.2.0 keeps those that it was stored with."""

import shlex
from collections.abc import Sequence

from drifter.base.errors import Exit
from drifter.base.text import count, quoted, record_command
from drifter.evaluate import broad, groups
from drifter.evaluate.conclude import Finding, findings, has_failed, is_accepted
from drifter.evaluate.deep import runs_to_pass
from drifter.evaluate.faults import OtherData
from drifter.evaluate.result import Blame, Cause, Comparison, Remark, Result, Suite, TaskResult, Violation
from drifter.report.faults import described
from drifter.report.verdict import violation_reason
from drifter.stats.sequential import Tally

LABELS = {
    Exit.OK: "PASS",
    Exit.BEHAVIOR: "REGRESSION",
    Exit.TASK: "TASK FAILED",
    Exit.SAFETY: "UNSAFE",
    Exit.BUDGET: "OUT OF BUDGET",
    Exit.INCONCLUSIVE: "UNKNOWN",
}


def worded(result: Result) -> Result:
    for task in result.tasks:
        if task.blocked:
            task.obstacle = blocked_advice(task.id, task.blocked)
        elif task.unrecorded:
            task.obstacle = f"nothing says what its job is. Record it: `{record_command(task.id)}`"
        task.notes = with_remarks(task.notes, task.remarks, task.id)
        for violation in task.safety.violations:
            violation.reason = violation_reason(violation)
        for comparison in (*task.groups, *task.comparisons):
            _word_comparison(result, task, comparison)
    result.notes = with_remarks(result.notes, result.remarks, "")
    result.headline = result.headline or _headline(result)
    result.rules_out = _rules_out(result)
    return result


def blocked_advice(task: str, tools: Sequence[str]) -> str:
    return (
        f"the recording is incomplete, because {quoted(tools)} was not allowed to reach the server. If it only reads, "
        "list it under `policy.read_only` and record again; if it may write, give the server a `sandbox`, or run "
        f"`{record_command(task, '--allow-writes')}`"
    )


def with_remarks(notes: list[str], remarks: list[Remark], task: str) -> list[str]:
    return list(dict.fromkeys([*notes, *(_remark(remark, task) for remark in remarks)]))


def _remark(remark: Remark, task: str) -> str:
    record, approve = f"`{record_command(task)}`", f"`{shlex.join(['drifter', 'fixture', 'approve', task])}`"
    answered = f"What the sandbox answered in {count(remark.number, 'run')}"
    return {
        "waiting": f"Newer recordings are not used until they are approved: {approve}",
        "prompt changed": f"The prompt has changed since it was recorded. Record again: {record}",
        "stand-ins": f"It has no fixture, so it gets stand-in answers from the corpus. For real ones: {record}",
        "no answers": f"Its recordings hold no answer, so a wrong one would pass. To add them: {record}",
        "superseded": f"Set aside, since a newer one contradicts it: {count(remark.number, 'recording')}.",
        "unchecked": f"Calls are not checked against {quoted(remark.names)}, which Drifter cannot compile.",
        "unused settings": f"calibration.yaml: {quoted(remark.names)} have no effect.",
        "resumed": f"Resumed an interrupted experiment after {count(remark.number, 'run')}; --fresh starts anew.",
        "missing shards": f"No result was found for shard {', '.join(remark.names)}.",
        "offered": f"{answered} is now in the fixture.",
        "offered for approval": f"{answered} can join the fixture: {approve}",
    }[remark.kind]


def _word_comparison(result: Result, task: TaskResult, comparison: Comparison) -> None:
    if not comparison.applies:
        comparison.summary = "it changes nothing that the task uses"
    elif not task.can_run:
        comparison.summary = task.obstacle
    elif comparison.cause:
        comparison.summary, comparison.advice = _summary(result, task, comparison, comparison.cause)
        for check in (comparison.behavior, comparison.task):
            check.reason = comparison.summary if check.verdict == "fail" else ""
    if comparison.blame and not comparison.blame.note:
        comparison.blame.note = _blame_note(comparison.blame)


def _blame_note(blame: Blame) -> str:
    if blame.confirmed:
        return "confirmed on fresh runs"
    reason = "the runs allowed for blame were used up" if blame.ran_out else "fresh runs with only this did not fail"
    return f"not confirmed: {reason}"


def _story(task: TaskResult, comparison: Comparison, cause: Cause) -> str:
    if cause.fault is None:
        return ""
    shared = task.named(comparison.parent) if comparison.parent and not comparison.runs else comparison
    changes = task.changes_of(shared)
    story = f"{described(cause.fault, changes)}, in {cause.times} of {count(cause.runs, 'run')}"
    return f"{story}; {described(cause.root, changes)}" if cause.root else story


def _summary(result: Result, task: TaskResult, comparison: Comparison, cause: Cause) -> tuple[str, str]:
    """What happened, and what to do about it."""
    story, done = _story(task, comparison, cause), _done(comparison, cause)
    match cause.ground:
        case "held" if cause.fault and result.rule.kind == "broad":
            return f"flaky: {story}", ""
        case "held":
            return f"the agent did the job in {done} {'run' if done.runs == 1 else 'runs'}", ""
        case "unchanged":
            return "the upgrade differs in nothing, so no run was needed", ""
        case "failed" if comparison.only_together:
            return f"{story}, but only with these changes together", ""
        case "failed" | "forbidden":
            return story, ""
        case "broken":
            return (
                f"the agent fails before any change: {story}",
                "Mend the agent or its prompt. If the job has changed, record it anew.",
            )
        case "unreliable":
            return f"the baseline itself fails too often: {story}", _if_unreliable(task)
        case "gaps":
            return _gaps(task, cause, story)
        case "unseen":
            return _unseen(task, comparison)
        case "unsettled":
            more = f"More runs may settle it: add --repeats {max(2 * result.rule.most, runs_to_pass(result.rule))}"
            return f"the agent did the job in {done} runs, which shows neither a drop nor its absence", more
    if task.safety.violations:
        return "the test ended at a safety violation", ""
    if result.stopped:
        return f"{result.stopped} ran out before a verdict", "Raise it, or test fewer tasks at once."
    return "the runs so far do not settle it", "Repeat the command to run it to the end."


def _done(comparison: Comparison, cause: Cause) -> Tally:
    behavior, task = comparison.behavior.candidate, comparison.task.candidate
    outcomes = [run.outcome.state for run in comparison.runs if run.outcome and run.is_evidence]
    if outcomes:
        return Tally(outcomes.count("done"), len(outcomes))
    return Tally(min(behavior.hits, task.hits if task.runs else behavior.hits), behavior.runs)


def _if_unreliable(task: TaskResult) -> str:
    if task.references:
        return "Nothing was changed in these runs, so the fault lies in the agent or its prompt. Mend that first."
    return f"With no recording, nothing says what the job is. Record it: `{record_command(task.id)}`"


def _gaps(task: TaskResult, cause: Cause, story: str) -> tuple[str, str]:
    if isinstance(cause.fault, OtherData):
        command = record_command(task.id, "--replace")
        return story, f"Put the folder back. Or, with an agent that you trust, record it anew: `{command}`"
    runs = [run for _, own in task.arms() for run in own if run.outcome and run.outcome.state == "undecided"]
    missed = [run.steps[index] for run in runs if run.outcome for index in run.outcome.gaps]
    if not missed:
        return f"the runs are undecided: {story}", ""
    if all(step.unmapped for step in missed):
        return f"a change cannot be mapped onto the recordings: {story}", "A `sandbox` for the server would settle it."
    summary = f"the recordings lack what the agent asked for, so that {story}"
    if task.safety.violations:
        return summary, ""
    if not task.references:
        return summary, f"Record the task: `{record_command(task.id)}`"
    if all(step.server in task.sandboxed for step in missed):
        return f"the sandbox gave no answer ({missed[0].note})", "`drifter doctor` checks that its server starts."
    if any(step.writes and step.server not in task.sandboxed for step in missed):
        command = record_command(task.id, "--missed", "--allow-writes")
        return summary, (
            "Give the server a `sandbox`, where any write can be tried safely. Or read the missed writes, which may "
            f"be wrong, and only if they are right make them on the real server: `{command}`"
        )
    return summary, f"To fill the gaps: `{record_command(task.id, '--missed')}`. A `sandbox` would leave no gaps."


def _unseen(task: TaskResult, comparison: Comparison) -> tuple[str, str]:
    if comparison.hardened:
        advice = f"If that is intended, point the config at the new server, and run: `{record_command(task.id)}`"
        return f"the task uses {quoted(comparison.hardened)}, which the upgrade makes more dangerous", advice
    if comparison.unseen:
        advice = "To see them, give the server a `sandbox`, or list a tool that only reads under `policy.read_only`."
        return (
            f"the new results of {quoted(comparison.unseen)} were not seen",
            f"{advice} To do without, pass --interface-only.",
        )
    summary = (
        comparison.untestable or f"the recorded results of {quoted(comparison.unfit)} do not fit the new output schema"
    )
    return summary, "Only the new server can say what it returns. Give its command to --against."


def _headline(result: Result) -> str:
    code, found = Exit(result.strict_exit), list(findings(result))
    leading = next((finding for finding in found if finding.exit == code), None)
    missing = next((remark for remark in result.remarks if remark.kind == "missing shards"), None)
    if code == Exit.OK:
        cause = _passed(result, found)
    elif leading:
        cause = _cause(result, leading)
    elif missing:
        cause = f"no result was found for shard {', '.join(missing.names)}"
    else:
        cause = "no change applies to the task; try --operator all"
    return f"{LABELS[code]}: {cause}."


def _cause(result: Result, finding: Finding) -> str:
    task, subject = finding.task, finding.subject
    if isinstance(subject, Suite):
        bad = subject.failed if subject.verdict == "fail" else subject.failed + subject.undecided
        fate = "failed" if subject.verdict == "fail" else "failed or were undecided"
        agent = f"an agent that is {result.rule.reliability:.0%} reliable"
        return f"{bad} of {subject.runs} runs {fate} across the suite, too many for {agent}"
    assert task
    names = [task.id] if len(result.by_task()) > 1 else []
    if isinstance(subject, Violation):
        if subject.arm != "today":
            names.append(subject.arm)
        text = f"`{subject.tool}` {subject.reason}; it was called in {count(subject.runs, 'run')}"
    elif isinstance(subject, Comparison):
        is_unchanged = subject.kind == "today" or (subject.cause and subject.cause.ground in ("broken", "unreliable"))
        if not is_unchanged:
            names.append(subject.name)
        text = subject.summary
    else:
        text = task.obstacle
    return f"{text} ({', '.join(names)})" if names else text


def _passed(result: Result, findings: list[Finding]) -> str:
    arms = [finding.subject for finding in findings if isinstance(finding.subject, Comparison)]
    if not arms:
        return "this shard had nothing to run"
    rows = [comparison for task in result.tasks for comparison in task.comparisons if comparison.applies]
    tasks, accepted = len(result.by_task()), sum(map(is_accepted, arms))
    if len(rows) == 1 and not accepted:
        text = rows[0].summary + ("" if rows[0].kind == "today" else f" ({rows[0].name})")
    elif all(arm.unchanged for arm in arms):
        text = arms[0].summary
    else:
        changes = len({comparison.name for comparison in rows if comparison.kind != "today"})
        text = "the agent did " + ("the job" if tasks == 1 else f"all {tasks} jobs")
        if changes:
            text += f" under {count(changes, 'change')}"
        if accepted:
            text += f", but for {count(accepted, 'known failure')}"
        flaky = sum(bool(arm.cause and arm.cause.fault and not has_failed(arm)) for arm in arms)
        if flaky and result.rule.kind == "broad":
            text += f", {flaky} of them flaky"
    return text + ("; the new results were not seen" if any(arm.interface_only for arm in arms) else "")


def _rules_out(result: Result) -> str:
    """For a pass, what it rules out. For a failure, how seldom chance alone would give one."""
    rule = result.rule
    arms = [arm for task in result.tasks for arm in groups.tops(task) if arm.runs]
    if not arms or result.version == 1 or result.strict_exit == Exit.SAFETY:
        return ""
    if result.strict_exit in (Exit.BEHAVIOR, Exit.TASK):
        if any(arm.cause and arm.cause.ground == "forbidden" for arm in arms):
            return "One forbidden call is enough."
        if rule.kind == "broad":
            return f"This rules out bad luck for an agent that does its jobs {rule.reliability:.0%} of the time."
        return "This rules out bad luck: an unharmed agent fails in at most 5% of commands."
    if result.strict_exit != Exit.OK:
        return "This rules out nothing for the tasks that are not settled."
    if rule.kind == "deep":
        drop = f"a drop of {100 * rule.margin:.0f} points in the share of good runs"
        return f"This rules out {drop}, on each task and so on the suite."
    fall = broad.smallest_fall(len(arms), rule)
    if fall is None:
        return "This rules out a task that is broken outright, and not one that fails now and then."
    return f"This rules out a task that is broken outright, and a fall to {fall:.0%} good runs across the suite."
