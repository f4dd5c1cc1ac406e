"""What `init`, `doctor`, `record` and `fixture` found, as documents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count, quoted
from drifter.report.document import Block, Line, Table, Tone, notes

if TYPE_CHECKING:
    from drifter.setup.doctor import Checkup
    from drifter.setup.init import Setup
    from drifter.setup.recording import Recorded
    from drifter.sources.review import Inspection

_TONES: dict[str, Tone] = {"problem": "bad", "warning": "warn", "ok": "good"}


def recorded(found: Recorded) -> list[Block]:
    blocks: list[Block] = [
        Line(f"Recording {number}: {count(take.calls, 'call')}, {take.new_calls} new.")
        for number, take in enumerate(found.takes, 1)
    ]
    blocks += [Line(note) for note in found.notes]
    if problem := found.takes[-1].problem:
        return [*blocks, Line(f"{problem[0].upper()}{problem[1:]}.", "warn", strong=True)]
    done = (
        f"Saved in {found.fixture}."
        if any(take.added for take in found.takes)
        else f"{found.fixture} held all of it already."
    )
    advice = (
        f"Next: `drifter run`. To let git see a new fixture, read it and run `drifter fixture approve {found.task}`."
    )
    return [*blocks, Line(done, "good", strong=True), Line(advice, "dim")]


def inspections(found: list[Inspection]) -> list[Block]:
    blocks: list[Block] = [] if found else [Line("There is no fixture yet. Make one with `drifter record`.")]
    for one in found:
        seen = "visible to git" if one.approved else "hidden from git"
        state = f"{count(one.recordings, 'recording')}, {count(one.calls, 'call')}, {seen}"
        blocks.append(Line(one.error or f"{one.path}: {state}", "bad" if one.error or one.secrets else "good"))
        blocks += [Line(f"  There is a secret in {where}. Replace it with [REDACTED].", "bad") for where in one.secrets]
        blocks += [
            Line(f"  Personal data? {number} that look like a {kind}.", "warn") for kind, number in one.personal.items()
        ]
        blocks += [Line(f"  Blocked when it was recorded: {quoted(one.blocked)}.", "warn")] if one.blocked else []
    return blocks


def checkup(found: Checkup) -> list[Block]:
    return [Table(["", "", ""], [[Line(one.state, _TONES[one.state]), one.subject, one.text] for one in found.checks])]


def setup(found: Setup) -> list[Block]:
    blocks: list[Block] = [Line(f"Edited {path}. Restart its client.", "good") for path in found.edited]
    if found.written:
        servers = f"with {quoted(found.servers)}" if found.servers else "but found no MCP server: add one to it"
        agent = (
            f"The agent is {found.agent}." if found.agent else "No known client is installed: add your `agent` to it."
        )
        blocks.append(Line(f"Wrote {found.config} {servers}. {agent}", strong=True))
        if found.variables:
            blocks.append(
                Line(
                    "What looked secret was left out. Set these before you record: "
                    f"{', '.join(dict.fromkeys(found.variables))}",
                    "warn",
                )
            )
        blocks.append(Line('Next: `drifter record "what the agent should do"`', "dim"))
    return blocks + notes(found.notes)
