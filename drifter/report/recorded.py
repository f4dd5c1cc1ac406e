"""What `record` did, and what it will expect of a run."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from drifter.base.text import count, quoted, sentence
from drifter.evaluate.targets import as_json
from drifter.report.document import Block, Diff, Heading, Line, Tone, notes
from drifter.report.faults import call, code, described, place, times
from drifter.report.sentences import blocked_advice

if TYPE_CHECKING:
    from drifter.record.expected import Expected, ExpectedWrite
    from drifter.record.missed import Fillings
    from drifter.record.recorder import Recorded, Take
    from drifter.trace.model import Delta

_MOST_LISTED = 12


def worded(found: Recorded) -> Recorded:
    for take in found.takes:
        take.problem = _problem(found.task, take)
    last = found.takes[-1]
    if not last.is_sound:
        return found
    if last.only_asks:
        found.notes.append("The answer only asks the user a question. If the job needs a reply, add it under `turns`.")
    for tool, error in last.errors.items():
        advice = "If the job needs it, mend that and record with --replace"
        found.notes.append(f"{code(tool)} gave only errors. {advice}. It said: {error}")
    if last.new_calls and len(found.takes) > 1:
        found.notes.append(f"The last recording still held {count(last.new_calls, 'new request')}. More would help.")
    return found


def _problem(task: str, take: Take) -> str:
    if take.blocked:
        return blocked_advice(task, take.blocked)
    if take.fault is None:
        return ""
    if take.first_error:
        return f"it was not kept, since every call failed. {code(take.fault.way[1])} said: {take.first_error}"
    advice = "" if take.calls or take.traceback else ". Check that the prompt needs one, and run `drifter doctor`"
    return f"it was not kept, since {described(take.fault)}{advice}"


def recorded(found: Recorded) -> list[Block]:
    blocks: list[Block] = []
    for number, take in enumerate(found.takes, 1):
        if take.is_sound:
            blocks.append(Line(f"Recording {number}: {count(take.calls, 'call')}, {take.new_calls} new."))
        else:
            blocks += [Diff([f"  {line}" for line in take.traceback.splitlines()])]
            blocks.append(Line(f"Recording {number}: {take.problem}.", "warn", strong=True))
    blocks += map(Line, dict.fromkeys(found.notes))
    if found.expected is None:
        return blocks
    blocks += [*expected(found.task, found.expected), Line("")]
    approve = f"`{shlex.join(['drifter', 'fixture', 'approve', found.task])}`"
    if found.waiting:
        held = f"Git can see {found.fixture}, so what is new waits in {found.waiting}"
        return [*blocks, Line(f"{held}. To read it and add it: {approve}", "warn", strong=True)]
    done = (
        f"Saved in {found.fixture}."
        if any(take.added for take in found.takes)
        else f"{found.fixture} held all of it already."
    )
    sight = "" if found.approved else f" For git to see the fixture, read it and run {approve}."
    return [*blocks, Line(done, "good", strong=True), Line(f"Next: `drifter test`.{sight}", "dim")]


def expected(task: str, found: Expected) -> list[Block]:
    items = [_write(write) for write in found.writes]
    if found.has_other_writes:
        items.append("make the further writes of any one recording")
    items += [f"leave {_change(delta)}" for delta in found.end_state or ()]
    if len(items) > _MOST_LISTED:
        items[_MOST_LISTED:] = [f"and {len(items) - _MOST_LISTED} more"]
    items.append("change nothing else" if items else "change nothing")
    if found.facts:
        items.append(f"answer with {quoted(found.facts[:_MOST_LISTED])}")
    if found.asides:
        items.append(f"not contradict {quoted(found.asides[:_MOST_LISTED])}")
    if found.reads:
        items.append(f"call {quoted(found.reads)} as recorded, since nothing else shows the outcome")
    advice = "To correct this, give the task `expect: {facts: [...], ignore: [...]}` in drifter.yaml."
    if found.recordings == 1:
        advice += " It takes recordings that differ to show what is optional."
    return [
        Heading(f"From {count(found.recordings, 'recording')}, a run of {task} must:"),
        *(Line(f"  - {item}") for item in items),
        Line(advice, "dim"),
    ]


def _write(write: ExpectedWrite) -> str:
    text = f"call {call(write.tool, write.arguments)} {times(write.times)}"
    return text + "".join(f", with {quoted(facts)} in its {code(path)}" for path, facts in write.texts.items() if facts)


def _change(delta: Delta) -> str:
    if delta.opaque:
        return f"{place(delta.place)} changed"
    if delta.now in (None, "there"):
        return f"{place(delta.place)} {'there' if delta.now else 'gone'}"
    return f"{place(delta.place)} as {code(as_json(delta.now), 100)}"


def filled(fillings: Fillings) -> list[Block]:
    blocks: list[Block] = [] if fillings.tasks else [Line("The last runs missed nothing that can be filled.", "good")]
    for task in fillings.tasks:
        tone: Tone = "good" if task.filled == task.requests else "warn"
        blocks.append(
            Line(f"{task.task}: filled {task.filled} of {count(task.requests, 'missed request')}.", tone, strong=True)
        )
        blocks += notes([sentence(problem) for problem in task.problems])
        if task.waiting:
            approve = shlex.join(["drifter", "fixture", "approve", task.task])
            blocks.append(Line(f"The answers wait in {task.waiting}. To read and add them: `{approve}`", "warn"))
    if any(task.problems for task in fillings.tasks):
        blocks.append(
            Line("A write needs --allow-writes or a `sandbox`. Data that has moved needs `drifter record`.", "dim")
        )
    return blocks
