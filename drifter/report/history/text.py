"""What `recall`, `why` and `judge` found."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

from drifter.base.text import clip, count
from drifter.history.transcripts.clients import TITLES
from drifter.report.document import Block, Heading, Line, notes
from drifter.report.history.figures import sheet

if TYPE_CHECKING:
    from drifter.history.figures.sheet import Sheet
    from drifter.history.text.judge import Estimate, Judged
    from drifter.history.text.recall import Hit
    from drifter.history.text.why import Why


def _in_a_line(text: str, limit: int) -> str:
    return clip(" ".join(text.split()), limit)


def _way_to_read(session: str, turn: str | None) -> Line:
    return Line(f"  `drifter history show {session}{f' --turn {turn}' if turn else ''}`", "dim")


def hits(found: list[Hit]) -> list[Block]:
    blocks: list[Block] = []
    for hit in found:
        blocks += [
            Heading(f"{hit.day}, {TITLES[hit.client]}, {hit.project}"),
            Line(f"  > {_in_a_line(hit.prompt, 160)}"),
        ]
        if hit.match and hit.match != _in_a_line(hit.prompt, 160):
            blocks.append(Line(f"  {hit.match}"))
        blocks.append(_way_to_read(hit.session, hit.turn))
    return blocks or [Line("No turn has those words. --meaning also finds others that mean the same.")]


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def origins(found: Why) -> list[Block]:
    blocks: list[Block] = []
    for one in found.origins:
        when = one.time[:16].replace("T", " ")
        blocks.append(Heading(f"{one.file}:{_ranges(one.lines)}, by {TITLES[one.client]} on {when}"))
        blocks += [Line(f"  > {_in_a_line(one.prompt, 400)}"), Line(f"  {_in_a_line(one.closing, 400)}")]
        blocks.append(_way_to_read(one.session, one.turn))
    lacking = [f"No turn in the history wrote {file}:{_ranges(lines)}." for file, lines in found.unexplained.items()]
    return blocks + notes(lacking) or [Line("That commit adds no line.")]


def estimate(found: Estimate, ledger: Sheet | None) -> list[Block]:
    blocks: list[Block] = [Line("Every session is judged already.")]
    if found.sessions:
        clients = ", ".join(TITLES[client] for client in found.clients)
        basis = f"going by {count(found.past_requests, 'past request')}" if found.past_requests else "at a first guess"
        tokens = f"{found.input_tokens:,} input and {found.output_tokens:,} output tokens"
        blocks = [
            Line(f"{count(found.sessions, 'session')} to judge: about {tokens}, {basis}.", strong=True),
            Line(f"Each goes, redacted, to the client that it came from ({clients}), on your own login. No tool runs."),
        ]
    return blocks + sheet(ledger) if ledger and ledger.rows else blocks


def judged(sheets: list[Sheet], failed: list[Judged]) -> list[Block]:
    blocks = [block for one in sheets for block in sheet(one)]
    return blocks + notes([f"Session {one.session} was not judged: {one.problem}" for one in failed])
