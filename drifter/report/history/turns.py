"""A session's turns, and how another model would have taken them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import clip, glimpse
from drifter.history.rows import short
from drifter.history.tally import error_line
from drifter.report.document import Block, Heading, Line, Table, notes
from drifter.report.verdict import verdict_line

if TYPE_CHECKING:
    from drifter.history.rerun.actions import Agreement, Transition
    from drifter.history.transcripts.peek import Seen
    from drifter.history.transcripts.turns import Turn, Use


def turns(found: list[Turn]) -> list[Block]:
    blocks: list[Block] = []
    for turn in found:
        blocks.append(Heading(f"{short(turn.id)} {turn.time[:16].replace('T', ' ')} {turn.model}"))
        blocks += [Line(f"> {clip(turn.prompt, 600)}"), *map(_use, turn.uses), Line(clip(turn.closing, 600))]
    return blocks


def _use(use: Use) -> Line:
    text = f"{'    ' if use.side else '  '}{use.name} {glimpse(use.input)}"
    if use.declined:
        return Line(f"{text} (declined)", "bad")
    if use.failed:
        return Line(f"{text} failed: {clip(error_line(use.content), 160)}", "bad")
    return Line(text, "dim")


def peeked(found: list[Seen]) -> list[Block]:
    rows = [
        [str(seen.line), seen.what, ", ".join(f"{name} {value}" for name, value in seen.fields.items())]
        for seen in found
    ]
    return [Table(["line", "", "what is read; [N] is a text of that length"], rows, (0,))]


def agreement(found: Agreement) -> list[Block]:
    share = f"{found.new['target']:.0%} of {found.turns} turns"
    headline = f"{found.verdict.upper()}: the new model takes the recorded kind of step in {share}"
    if found.band:
        headline += f", the old one in {found.old['target']:.0%} ({found.band[0]:.0%} to {found.band[1]:.0%})"
        if found.p_value is not None:
            headline += f" (p = {found.p_value:.3f})"
    levels = [[level, f"{found.old[level]:.0%}" if found.old else "", f"{new:.0%}"] for level, new in found.new.items()]
    blocks: list[Block] = [
        verdict_line(f"{headline}.", found.exit),
        Table(["agreement on", "old", "new"], levels, (1, 2)),
        Table(
            ["change of step", "old", "new", "", ""],
            [_transition(transition) for transition in found.transitions],
            (1, 2),
        ),
    ]
    if found.with_itself is not None:
        blocks.append(Line(f"The old model agrees with itself in {found.with_itself:.0%}."))
    return blocks + notes(found.notes)


def _transition(transition: Transition) -> list[str]:
    marks = "REAL" if transition.real else "noise", "stops acting" if transition.risky else ""
    return [f"{transition.recorded} → {transition.proposed}", f"{transition.old:g}", f"{transition.new:g}", *marks]
