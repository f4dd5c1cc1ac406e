"""Which past turns `history replay` can ask again, and which of them it does."""

import os
from collections import Counter
from random import Random

from msgspec import Struct

from drifter.base.errors import UsageError, suggest
from drifter.history.figures.sheet import Cell, Sheet
from drifter.history.rerun.actions import Action, classify
from drifter.history.store import Store
from drifter.history.transcripts.turns import read_turns

PER_SESSION = 3


class RerunOptions(Struct):
    old: str
    new: str
    turns: int = 30
    draws: int = 1  # of the old model; none for no control
    seed: int = 0
    project: str = ""
    effort: bool = True
    mcp_config: str | None = None


class Past(Struct):
    path: str
    id: str
    cwd: str
    model: str
    effort: str | None
    tokens: int
    recorded: Action

    @property
    def needs_a_server(self) -> bool:
        return self.recorded.tool.startswith("mcp__")


def candidates(store: Store, project: str) -> list[Past]:
    """Typed prompts that were answered with a tool call, in a folder that is still there."""
    found: dict[str, Past] = {}
    query = "SELECT path FROM files WHERE client = 'claude-code' AND is_main AND responses ORDER BY modified, path"
    for (path,) in store.rows(query):
        for turn in read_turns([path]):
            if turn.opens_with_tool and project in turn.cwd and os.path.isdir(turn.cwd):
                first = classify(turn.uses[0].name, turn.uses[0].input, turn.cwd)
                found.setdefault(turn.id, Past(path, turn.id, turn.cwd, turn.model, turn.effort, turn.tokens, first))
    return list(found.values())


def inventory(store: Store, project: str) -> Sheet:
    kinds = Counter((turn.model, turn.effort or "", turn.recorded.tool) for turn in candidates(store, project))
    rows: list[list[Cell]] = [[*kind, turns] for kind, turns in sorted(kinds.items())]
    return Sheet("Turns that can be replayed", ["model", "effort", "tool", "turns"], rows)


def sample(turns: list[Past], request: RerunOptions) -> list[Past]:
    """One for each tool, and then at random, which keeps the tools in proportion."""
    pool = [turn for turn in turns if request.old in turn.model]
    if not pool:
        models = {turn.model for turn in turns}
        raise UsageError(f"No past turn of `{request.old}` can be replayed. {suggest('', models)}")
    if not request.mcp_config:  # neither model would be offered the tool
        pool = [turn for turn in pool if not turn.needs_a_server]
    if not pool:
        raise UsageError("Every such turn called an MCP tool. Name their servers with --mcp-config.")
    pool.sort(key=lambda turn: Random(f"{request.seed}/{turn.id}").random())
    firsts = {turn.recorded.tool: turn for turn in reversed(pool)}
    chosen, sessions = dict[str, Past](), Counter[str]()
    for turn in (*firsts.values(), *pool):
        if len(chosen) < request.turns and turn.id not in chosen and sessions[turn.path] < PER_SESSION:
            chosen[turn.id] = turn
            sessions[turn.path] += 1
    return list(chosen.values())
