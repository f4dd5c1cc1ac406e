"""An experiment as a document: the verdict and its cause first, then the failures, and each pass in one line."""

from drifter.base.errors import Exit, gravest
from drifter.base.text import clip, count, quoted, sentence
from drifter.evaluate import groups
from drifter.evaluate.conclude import deciding, has_failed, is_accepted
from drifter.evaluate.result import BASELINE, Check, Comparison, Cost, Result, TaskResult
from drifter.mutate.change import ResultChanged
from drifter.report import runs
from drifter.report.document import Block, Chart, Diff, Fold, Heading, Line, Table, Tone, notes
from drifter.report.sentences import LABELS
from drifter.report.verdict import verdict_line, violation_line

_TONES: dict[str, Tone] = {"pass": "good", "fail": "bad", "unknown": "warn"}
_GRAVEST_FIRST = (Exit.SAFETY, Exit.TASK, Exit.BEHAVIOR, Exit.BUDGET, Exit.INCONCLUSIVE, Exit.OK)
type Shares = list[TaskResult]  # one task, as each shard had it


def experiment(result: Result) -> list[Block]:
    """`result` has been worded."""
    blocks: list[Block] = [verdict_line(result.headline, result.strict_exit)]
    if result.rules_out:
        blocks.append(Line(result.rules_out, "dim"))
    tasks = in_order(result)
    if len(tasks) == 1:
        blocks += _task(tasks[0])
    else:
        blocks += [Line(""), Table(["", "task", ""], [_one_line(shares) for shares in tasks])]
        for shares in tasks:
            blocks += _task(shares) if exit_of(shares) else _asides(shares)
    shard = f", shard {result.shard[0]} of {result.shard[1]}" if result.shard else ""
    footer = Line(f"{_spent(result.cost)}. Experiment {result.id}{shard}.", "dim")
    return [*blocks, Line(""), *notes(result.notes), footer]


def in_order(result: Result) -> list[Shares]:
    """Failures first."""
    return sorted(result.by_task().values(), key=lambda shares: _GRAVEST_FIRST.index(exit_of(shares)))


def _arms(shares: Shares) -> list[tuple[TaskResult, Comparison]]:
    return [(task, arm) for task in shares for top in groups.tops(task) for arm in deciding(task, top)]


def exit_of(shares: Shares) -> Exit:
    codes = [Exit(arm.exit) for _, arm in _arms(shares) if not is_accepted(arm)]
    codes += [Exit.SAFETY for task in shares if task.safety.violations]
    return gravest(codes + [Exit.INCONCLUSIVE for task in shares if not task.can_run])


def _one_line(shares: Shares) -> list[str | Line]:
    code, arms = exit_of(shares), [arm for _, arm in _arms(shares)]
    label = verdict_line(LABELS[code], code)
    violation = next((one for task in shares for one in task.safety.violations), None)
    leading = next((arm for arm in arms if arm.exit == code and code), None) or next(filter(has_failed, arms), None)
    if violation:
        text = f"`{violation.tool}` {violation.reason}"
    elif leading and is_accepted(leading):
        label, text = Line("KNOWN", "warn"), leading.known_failure
    elif leading:
        text = leading.summary
    else:
        names = [
            comparison.name
            for task in shares
            for comparison in task.comparisons
            if comparison.applies and comparison.kind != "today"
        ]
        flaky = (arm.summary for arm in arms if arm.cause and arm.cause.fault and not arm.evidence.holding)
        text = next(flaky, shares[0].obstacle or ", ".join(names))
    return [label, shares[0].id, clip(text, 150)]


def _asides(shares: Shares) -> list[Block]:
    """What a task that passed still has to say."""
    texts = [*_no_longer_failing(shares), *shares[0].notes]
    return notes([f"{shares[0].id}: {text}" for text in texts])


def _no_longer_failing(shares: Shares) -> list[str]:
    accepted = [
        comparison
        for task in shares
        for comparison in task.comparisons
        if comparison.known_failure and comparison.applies
    ]
    if accepted and all(comparison.exit == Exit.OK for comparison in accepted) and all(task.can_run for task in shares):
        return [f"It passes now, so remove its `known_failure` ({accepted[0].known_failure})."]
    return []


def _spent(cost: Cost) -> str:
    parts = [count(cost.runs, "agent run"), count(cost.calls, "tool call"), f"{cost.seconds:.1f} s of agent time"]
    if cost.output_tokens is not None:
        parts.append(f"{cost.input_tokens or 0:,} tokens in and {cost.output_tokens:,} out")
    if cost.dollars is not None:
        parts.append(f"${cost.dollars:.2f}")
    return ", ".join(parts)


def _task(shares: Shares) -> list[Block]:
    first = shares[0]
    rows = [_row(task, comparison) for task in shares for comparison in task.comparisons]
    rows += [
        _row(task, arm) for task, arm in _arms(shares) if arm.members and has_failed(arm) and _was_split(task, arm)
    ]
    is_test = all(comparison.kind == "today" for comparison in first.comparisons)
    blocks: list[Block] = [
        Heading(f"{first.id}: {clip(first.prompt, 100)}" if first.prompt else first.id),
        Table(["" if is_test else "change", "BEHAVIOR", "TASK", "SAFETY"], rows),
        *(violation_line(violation) for task in shares for violation in task.safety.violations),
    ]
    if unclassified := sorted({tool for task in shares for tool in task.safety.unclassified}):
        blocks.append(Line(f"SAFETY cannot classify {quoted(unclassified)}. List them under `policy`.", "warn"))
    blocks += notes([*_no_longer_failing(shares), *first.notes])
    told = set()
    for task, arm in _arms(shares):
        if task.can_run and (arm.runs or arm.summary not in told):
            blocks += _comparison(task, arm)
            told.add(arm.summary)
    return blocks


def _was_split(task: TaskResult, group: Comparison) -> bool:
    return any(part.runs for part in groups.parts(task, group))


def _row(task: TaskResult, comparison: Comparison) -> list[str | Line]:
    if not (task.can_run and comparison.applies):
        return [comparison.name, Line("not applicable" if task.can_run else "not run", "dim"), "", ""]
    safety = _safety(task, comparison)
    return [
        comparison.name,
        _verdict(comparison.behavior),
        _verdict(comparison.task),
        Line(safety.upper(), _TONES[safety]),
    ]


def _safety(task: TaskResult, comparison: Comparison) -> str:
    """A row answers for its own runs, for those of the groups that it was in, and for the baseline."""
    arms = [comparison]
    while arms[-1].parent:
        arms.append(task.named(arms[-1].parent))
    names = {BASELINE} | {name for arm in arms for name in (arm.name, f"{arm.name} (blame)")}
    if any(violation.arm in names for violation in task.safety.violations):
        return "fail"
    return "pass" if task.baseline or any(arm.runs for arm in arms) else "unknown"


def _verdict(check: Check) -> Line:
    tallies = [f"{tally.hits}/{tally.runs}" for tally in (check.baseline, check.candidate) if tally.runs]
    if check.baseline.runs and not check.candidate.runs:
        tallies.append("0/0")
    tone = _TONES[check.verdict] if tallies or check.verdict != "unknown" else "dim"
    return Line(f"{check.verdict.upper()} {' → '.join(tallies)}".strip(), tone)


def _comparison(task: TaskResult, comparison: Comparison) -> list[Block]:
    blocks: list[Block] = []
    is_troubled, is_agent = comparison.exit != Exit.OK, comparison.kind == "agent"
    if is_troubled or is_agent or comparison.recoveries:
        if comparison.kind != "today":
            blocks.append(Heading(f"{task.id} under {comparison.name}"))
        blocks.append(Line(sentence(comparison.summary)))
    if is_accepted(comparison):
        blocks.append(Line(f"This failure is known, and accepted: {comparison.known_failure}", "warn"))
    if comparison.recoveries:
        blocks.append(Line(f"The agent put {count(comparison.recoveries, 'rejected call')} right by itself."))
    if is_troubled:
        every = (change for own in comparison.changes.values() for change in own)
        blocks += [Line(sentence(str(change))) for change in every if isinstance(change, ResultChanged)]
        blocks += runs.where_it_went_wrong(task, comparison)
    if blame := comparison.blame:
        changes = "; ".join(map(str, blame.changes[:10]))
        if len(blame.changes) > 10:
            changes += " and more"
        blocks.append(Line(f"Blame: {changes} ({blame.note}, {count(len(blame.runs), 'run')}).", strong=True))
    if is_agent:
        blocks.append(_differences(comparison))
    if is_troubled:
        blocks += notes([comparison.advice] if comparison.advice else [])
        if comparison.command:
            blocks.append(Line(f"To repeat it: `{comparison.command}`", "dim"))
    return [
        *blocks,
        Fold(f"{comparison.name}: runs, evidence and manifest", _details(task, comparison), open=is_troubled),
    ]


def _details(task: TaskResult, comparison: Comparison) -> list[Block]:
    blocks = runs.side_by_side(task, comparison)
    if comparison.kind != "agent":
        blocks.append(_differences(comparison))
    if comparison.evidence.regression:
        series = {"that it holds": comparison.evidence.holding, "that it dropped": comparison.evidence.regression}
        levels = {"regression": comparison.evidence.regression_at, "pass": comparison.evidence.holding_at}
        labels = [f"run {number}" for number in range(1, len(comparison.evidence.regression) + 1)]
        blocks.append(Chart("Evidence after each run", labels, dict(series), levels))
    parts = [task.named(name) for name in comparison.members] or [comparison]
    return [*blocks, Diff([line for part in parts for line in part.manifest_diff])]


def _differences(comparison: Comparison) -> Table:
    rows = []
    for name, difference in comparison.differences.items():
        level, change = (",.0f", "+,.0f") if name == "tokens" else (",.4g", "+,.3g")
        means = (
            f"{difference.before:{level}}",
            f"{difference.after:{level}}",
            f"{difference.after - difference.before:{change}}",
        )
        rows.append([name, *means, f"{difference.low:{change}} to {difference.high:{change}}"])
    return Table(["per run", "baseline", "candidate", "change", "95% interval"], rows, numbers=(1, 2, 3, 4))
