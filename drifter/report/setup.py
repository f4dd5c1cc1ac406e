"""What `init`, `doctor` and `names` found, as documents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import quoted
from drifter.report.document import Block, Line, Table, Tone, notes

if TYPE_CHECKING:
    from drifter.setup.doctor import Checkup
    from drifter.setup.init import Setup
    from drifter.setup.names import Meanings

_TONES: dict[str, Tone] = {"problem": "bad", "warning": "warn", "ok": "good"}


def checkup(found: Checkup) -> list[Block]:
    from drifter.report.sentences import with_remarks

    for finding in found.checks:
        finding.text = " ".join(with_remarks([finding.text], finding.remarks, finding.task))
    return [
        Table(
            ["", "", ""],
            [[Line(check.state, _TONES[check.state]), check.subject, check.text] for check in found.checks],
        )
    ]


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


def meanings(found: Meanings) -> list[Block]:
    if found.words:
        return [
            Table(["in a name, these say that", ""], [[meaning, " ".join(words)] for meaning, words in found.words])
        ]
    rows = [
        [
            meaning.server,
            meaning.tool,
            meaning.risk,
            meaning.basis,
            ", ".join(f"{path}: {role}" for path, role in meaning.roles.items()),
        ]
        for meaning in found.tools
    ]
    advice = "To correct a tool, list it under `policy`. To correct an argument, give its server `roles`."
    return [Table(["server", "tool", "kind", "by", "roles of arguments"], rows), Line(advice, "dim")]
