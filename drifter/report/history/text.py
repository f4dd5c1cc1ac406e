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
    from drifter.history.text.judge import Estimate, Summarised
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


def origins(why: Why) -> list[Block]:
    blocks: list[Block] = []
    for origin in why.origins:
        when = origin.time[:16].replace("T", " ")
        blocks.append(Heading(f"{origin.file}:{_ranges(origin.lines)}, by {TITLES[origin.client]} on {when}"))
        blocks += [Line(f"  > {_in_a_line(origin.prompt, 400)}"), Line(f"  {_in_a_line(origin.closing, 400)}")]
        blocks.append(_way_to_read(origin.session, origin.turn))
    lacking = [f"No turn in the history wrote {file}:{_ranges(lines)}." for file, lines in why.unexplained.items()]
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


def judged(sheets: list[Sheet], failed: list[Summarised]) -> list[Block]:
    blocks = [block for one in sheets for block in sheet(one)]
    return blocks + notes([f"Session {run.session} was not judged: {run.problem}" for run in failed])
