"""What `init`, `doctor`, `record` and `fixture` found, as documents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count, quoted, sentence
from drifter.report.document import Block, Line, Table, Tone, notes

if TYPE_CHECKING:
    from drifter.setup.doctor import Checkup
    from drifter.setup.init import Setup
    from drifter.setup.recording import Recorded
    from drifter.sources.review import Inspection

_TONES: dict[str, Tone] = {"problem": "bad", "warning": "warn", "ok": "good"}


def recorded(found: Recorded) -> list[Block]:
    takes = enumerate(found.takes, 1)
    blocks: list[Block] = [Line(f"Recording {n}: {count(one.calls, 'call')}, {one.new_calls} new.") for n, one in takes]
    blocks += map(Line, dict.fromkeys(found.notes))
    approve = f"read it and run `drifter fixture approve {found.task}`"
    if found.waiting:
        held = f"Git can see {found.fixture}, so a recording with new personal data is in {found.waiting}"
        blocks.append(Line(f"{held}. To add it, {approve}.", "warn", strong=True))
    if problem := found.takes[-1].problem:
        return [*blocks, Line(sentence(problem), "warn", strong=True)]
    if found.waiting:
        return blocks
    changed = any(take.added for take in found.takes)
    done = f"Saved in {found.fixture}." if changed else f"{found.fixture} held all of it already."
    sight = "Git can see it, so read any change first." if found.approved else f"For git to see it, {approve}."
    return [*blocks, Line(done, "good", strong=True), Line(f"Next: `drifter run`. {sight}", "dim")]


def inspections(found: list[Inspection]) -> list[Block]:
    blocks: list[Block] = [] if found else [Line("There is no fixture yet. Make one with `drifter record`.")]
    for one in found:
        seen = "visible to git" if one.approved else "hidden from git"
        state = f"{count(one.recordings, 'distinct recording')}, {count(one.calls, 'call')}, {seen}"
        blocks.append(Line(one.error or f"{one.path}: {state}", "bad" if one.error or one.secrets else "good"))
        blocks += [Line(f"  There is a secret in {where}. Replace it with [REDACTED].", "bad") for where in one.secrets]
        blocks += [Line(f"  Personal data? {count(number, kind)}.", "warn") for kind, number in one.personal.items()]
        blocks += [Line(f"  Blocked when it was recorded: {quoted(one.blocked)}.", "warn")] if one.blocked else []
    return blocks


def checkup(found: Checkup) -> list[Block]:
    return [Table(["", "", ""], [[Line(one.state, _TONES[one.state]), one.subject, one.text] for one in found.checks])]


def setup(found: Setup) -> list[Block]:
    blocks: list[Block] = [Line(f"Edited {path}. Restart its client.", "good") for path in found.edited]
    if not found.written:
        return blocks + notes(found.notes)
    servers = f"with {quoted(found.servers)}" if found.servers else "but found no MCP server: add one to it"
    agent = f"The agent is {found.agent}." if found.agent else "No known client is installed: add your `agent` to it."
    blocks += [Line(f"Wrote {found.config} {servers}. {agent}", strong=True), *notes(found.notes)]
    if variables := ", ".join(dict.fromkeys(found.variables)):
        blocks.append(Line(f"What looked secret was left out. Set these before you record: {variables}", "warn"))
    return [*blocks, Line('Next: `drifter record "what the agent should do"`', "dim")]
