"""Showing a run that went wrong beside one that did not."""

import json
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from drifter.base.text import clip
from drifter.evaluate.result import Comparison, TaskResult
from drifter.evaluate.targets import targets_of, tool_of
from drifter.report.document import Block, Diff, Line, Table
from drifter.report.faults import code
from drifter.trace.run import Run, Step

_STATUS = {"ok": "", "error": "tool error", "miss": "no answer", "rejected": "rejected", "injected": "planted fault"}
_MOST_STEPS, _MOST_MISSES = 200, 8


class _Pair(NamedTuple):
    name: str  # of the good one
    good: Run
    bad: Run
    parting: int | None


def call_text(step: Step) -> str:
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in step.arguments.items())
    return code(f"{step.called or step.tool}({clip(arguments, 160)})", 300)


def _step(step: Step) -> str:
    outcome = ": ".join(filter(None, [_STATUS[step.status], clip(step.note, 260)]))
    if step.dropped and not outcome:
        outcome = "with an argument that the server would ignore"
    return f"{call_text(step)} {outcome}".rstrip()


def _step_at(run: Run, index: int) -> str:
    if index < len(run.steps):
        return _step(run.steps[index])
    return "(the agent ends)" if run.ending == "finished" else f"({run.detail or run.ending})"


def _pair(task: TaskResult, comparison: Comparison) -> _Pair | None:
    if comparison.divergence is None:
        return None
    baseline, candidate = ([run for run in runs if run.is_evidence] for runs in (task.baseline, comparison.runs))
    bad, divergence = candidate[comparison.divergence.candidate], comparison.divergence
    if divergence.recorded:
        return _Pair("recorded", task.references[divergence.baseline], bad, divergence.step)
    return _Pair("baseline", baseline[divergence.baseline], bad, divergence.step)


def where_it_went_wrong(task: TaskResult, comparison: Comparison) -> list[Block]:
    if comparison.cause and comparison.cause.ground == "gaps":
        return _missed(task, comparison)
    pair = _pair(task, comparison)
    if pair is None or (comparison.cause and comparison.cause.ground in ("unseen", "unsettled", "unfinished")):
        return []
    blocks: list[Block] = []
    if pair.parting is not None and comparison.behavior.verdict != "pass":
        blocks.append(Line(f"The runs part at step {pair.parting + 1}:"))
        blocks += [
            Line(f"  {name:9} {_step_at(run, pair.parting)}")
            for name, run in ((pair.name, pair.good), ("now", pair.bad))
        ]
    if comparison.task.verdict == "fail" and pair.bad.answer:
        blocks.append(Line("The answers:"))
        answers = ((pair.name, pair.good.answer), ("now", pair.bad.answer))
        blocks += [Line(f"  {name:9} {code(' '.join(answer.split()), 240)}") for name, answer in answers if answer]
    if pair.bad.traceback:
        blocks.append(Diff([f"  {line}" for line in pair.bad.traceback.splitlines()]))
    return blocks


def _missed(task: TaskResult, comparison: Comparison) -> list[Block]:
    runs = (run for run in (*comparison.runs, *task.baseline) if run.outcome and run.outcome.state == "undecided")
    missed = list(dict.fromkeys(_step(run.steps[index]) for run in runs if run.outcome for index in run.outcome.gaps))
    blocks: list[Block] = [Line(f"  {text}") for text in missed[:_MOST_MISSES]]
    if len(missed) > _MOST_MISSES:
        blocks.append(Line(f"  and {len(missed) - _MOST_MISSES} more", "dim"))
    return blocks


def side_by_side(task: TaskResult, comparison: Comparison) -> list[Block]:
    """Equal calls share a row, so that one extra read does not put all the rest out of step."""
    if (pair := _pair(task, comparison)) is None:
        return []
    good, bad = pair.good.steps[:_MOST_STEPS], pair.bad.steps[:_MOST_STEPS]
    views = [[(tool_of(step), step.status, targets_of(step)) for step in steps] for steps in (good, bad)]
    rows: list[list[str | Line]] = []
    for tag, start, stop, bad_start, bad_stop in SequenceMatcher(
        None, views[0], views[1], autojunk=False
    ).get_opcodes():
        for ours, theirs in zip_longest(good[start:stop], bad[bad_start:bad_stop]):
            rows.append([str(len(rows) + 1), _cell(ours, tag != "equal"), _cell(theirs, tag != "equal")])
    if pair.good.answer or pair.bad.answer or pair.bad.ending != "finished":
        differs = comparison.task.verdict == "fail" or pair.bad.ending != "finished"
        rows.append(["answer", *(Line(_ending(run), strong=differs) for run in (pair.good, pair.bad))])
    return [Table(["", pair.name, "now"], rows)]


def _cell(step: Step | None, differs: bool) -> Line:
    if step is None:
        return Line("")
    return Line(_step(step), "" if step.answered else "bad", strong=differs)


def _ending(run: Run) -> str:
    if run.ending != "finished":
        return f"({run.detail or run.ending})"
    return clip(" ".join((run.answer or "").split()), 1500).replace("`", "'")
