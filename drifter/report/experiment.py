"""An experiment as a document: the verdict and its cause first, then the evidence."""

import json
from itertools import zip_longest

from drifter.base.errors import Exit
from drifter.base.text import clip, count, quoted, sentence
from drifter.evaluate.result import Check, Comparison, Cost, Result, TaskResult
from drifter.report.document import Block, Chart, Diff, Fold, Heading, Line, Table, Tone, notes
from drifter.report.verdict import verdict_line, violation_line
from drifter.trace.run import Run, Step

_TONES: dict[str, Tone] = {"pass": "good", "fail": "bad", "unknown": "warn"}
_OUTCOMES: dict[int, tuple[str, Tone]] = {
    Exit.OK: ("pass", "good"),
    Exit.BEHAVIOR: ("regression", "bad"),
    Exit.TASK: ("task failed", "bad"),
    Exit.BUDGET: ("out of budget", "warn"),
    Exit.INCONCLUSIVE: ("unknown", "warn"),
}
_STATUS = {
    "ok": "",
    "error": "tool error",
    "miss": "no recorded answer",
    "rejected": "rejected",
    "injected": "planted fault",
}


def experiment(result: Result) -> list[Block]:
    unknown = result.headline.startswith("UNKNOWN")  # --allow-inconclusive changes the exit code alone
    blocks: list[Block] = [verdict_line(result.headline, Exit.INCONCLUSIVE if unknown else result.exit)]
    parts = result.by_task()
    if len(parts) > 1:
        blocks += [Line(""), _grid(result)]
    for shares in parts.values():
        blocks += _task(shares)
    shard = f", shard {result.shard[0]} of {result.shard[1]}" if result.shard else ""
    footer = Line(f"{_spent(result.cost)}. Experiment {result.id}{shard}.", "dim")
    return [*blocks, Line(""), *notes(result.notes), footer]


def _spent(cost: Cost) -> str:
    parts = [count(cost.runs, "agent run"), count(cost.calls, "tool call"), f"{cost.seconds:.1f} s of agent time"]
    if cost.output_tokens is not None:
        parts.append(f"{cost.input_tokens or 0:,} tokens in and {cost.output_tokens:,} out")
    return ", ".join(parts + ([] if cost.dollars is None else [f"${cost.dollars:.2f}"]))


def _grid(result: Result) -> Table:
    names = list(result.by_task())
    cells: dict[str, dict[str, Line]] = {}
    for task in result.tasks:
        for one in task.comparisons:
            cells.setdefault(one.name, {})[task.id] = Line(*_OUTCOMES[one.exit]) if one.applies else Line("n/a", "dim")
    return Table(["", *names], [[change, *(row.get(name, "") for name in names)] for change, row in cells.items()])


def _verdict(check: Check) -> Line:
    before, after = check.baseline, check.candidate
    counts = f" {before.hits}/{before.runs} → {after.hits}/{after.runs}" if before.runs else ""
    return Line(check.verdict.upper() + counts, _TONES[check.verdict] if counts else "dim")


def _task(shares: list[TaskResult]) -> list[Block]:
    task, pairs = shares[0], [(share, one) for share in shares for one in share.comparisons]
    blocks: list[Block] = [
        Heading(f"{task.id}: {clip(task.prompt, 100)}" if task.prompt else task.id),
        Table(["change", "BEHAVIOR", "TASK", "SAFETY"], [_row(*pair) for pair in pairs]),
        *(violation_line(one) for share in shares for one in share.safety.violations),
    ]
    if unclassified := sorted({tool for share in shares for tool in share.safety.unclassified}):
        blocks.append(Line(f"SAFETY cannot classify {quoted(unclassified)}. List them under `policy`.", "warn"))
    blocks += notes(task.notes)
    told = set()
    for share, one in pairs:
        if one.applies and not task.obstacle and (one.runs or one.summary not in told):
            blocks += _comparison(share, one)
            told.add(one.summary)
    return blocks


def _row(task: TaskResult, one: Comparison) -> list[str | Line]:
    if task.obstacle or not one.applies:
        return [one.name, Line("not run" if task.obstacle else "not applicable", "dim"), "", ""]
    broke = any(found.arm.partition(" (")[0] in ("baseline", one.name) for found in task.safety.violations)
    safety = "fail" if broke else "pass" if one.runs or task.baseline else "unknown"
    return [one.name, _verdict(one.behavior), _verdict(one.task), Line(safety.upper(), _TONES[safety])]


def _comparison(task: TaskResult, one: Comparison) -> list[Block]:
    blocks: list[Block] = []
    more: list[Block] = []
    troubled, is_agent = one.exit != Exit.OK, not one.changes
    if troubled or is_agent or one.recoveries:
        blocks += [Heading(f"{task.id} under {one.name}"), Line(sentence(one.summary))]
    if one.recoveries:
        blocks.append(Line(f"The agent put {count(one.recoveries, 'rejected call')} right by itself."))
    if one.divergence:
        ours, theirs = ([run for run in runs if run.is_evidence] for runs in (task.baseline, one.runs))
        pair, step = (ours[one.divergence.baseline], theirs[one.divergence.candidate]), one.divergence.step
        if troubled and step is not None:
            blocks += [Line(f"The arms part at step {step + 1}:"), *_parting(*pair, step)]
        more.append(_side_by_side(*pair, step))
    if one.blame:
        changes = "; ".join(map(str, one.blame.changes[:10])) + (" and more" if len(one.blame.changes) > 10 else "")
        blocks.append(Line(f"Blame: {changes} ({one.blame.note}, {count(len(one.blame.runs), 'run')}).", strong=True))
    (blocks if is_agent else more).append(_differences(one))
    if troubled:
        blocks += notes([one.advice] if one.advice else [])
        blocks += [Line(f"To repeat it: `{one.command}`", "dim")] if one.command else []
    if found := one.evidence.regression:
        series = {"that it holds": one.evidence.holding, "that it dropped": found}
        levels = {"regression": one.evidence.regression_at, "pass": one.evidence.holding_at}
        more.append(Chart("Evidence after each run", [f"run {n + 1}" for n in range(len(found))], dict(series), levels))
    return [*blocks, Fold(f"{one.name}: runs, evidence and manifest", [*more, Diff(one.manifest_diff)], open=troubled)]


def _call(step: Step | None, run: Run) -> str:
    if step is None:
        return "(the agent ends)" if run.ending == "finished" else f"({run.detail})"
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in step.arguments.items())
    call = f"{step.called or step.tool}({clip(arguments, 140)})".replace("`", "'")
    outcome = ": ".join(filter(None, [_STATUS[step.status], clip(step.note, 260)]))
    return f"`{call}` {outcome or ('with an argument that the server would ignore' if step.dropped else '')}".rstrip()


def _parting(baseline: Run, candidate: Run, step: int) -> list[Block]:
    return [
        Line(f"  {name:9} {_call(run.steps[step] if step < len(run.steps) else None, run)}")
        for name, run in (("baseline", baseline), ("candidate", candidate))
    ]


def _side_by_side(baseline: Run, candidate: Run, parting: int | None) -> Table:
    def cell(run: Run, step: Step | None, index: int) -> Line:
        text = _call(step, run) if index <= len(run.steps) else ""
        return Line(text, "bad" if step and not step.answered else "", strong=index == parting)

    rows = []
    for index, (ours, theirs) in enumerate(zip_longest(baseline.steps[:200], candidate.steps[:200])):
        number = Line(f"{index + 1}{' ◀' if index == parting else ''}", strong=index == parting)
        rows.append([number, cell(baseline, ours, index), cell(candidate, theirs, index)])
    return Table(["step", "baseline", "candidate"], rows)


def _differences(one: Comparison) -> Table:
    rows = []
    for name, found in one.differences.items():
        level, change = (",.0f", "+,.0f") if name == "tokens" else (",.4g", "+,.3g")
        means = f"{found.before:{level}}", f"{found.after:{level}}", f"{found.after - found.before:{change}}"
        rows.append([name, *means, f"{found.low:{change}} to {found.high:{change}}"])
    return Table(["per run", "baseline", "candidate", "change", "95% interval"], rows, numbers=(1, 2, 3, 4))
