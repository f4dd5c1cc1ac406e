"""`history replay`: asking two models for the first step of past turns, with no tool run."""

import contextlib
import hashlib
import io
import json
import os
import subprocess
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import msgspec
from msgspec import Struct

from drifter.agents.events import events_in
from drifter.base.errors import UsageError, suggest
from drifter.base.files import private_opener
from drifter.base.halt import Halt
from drifter.base.process import Tree
from drifter.base.values import dig
from drifter.history.actions import Action, Agreement, Trial, classify, compare
from drifter.history.sheet import Sheet
from drifter.history.store import Store
from drifter.history.turns import Turn, read_turns

PER_SESSION = 3
_DENY_ALL = {"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": "exit 2"}]}]}}
_NO_NEW_TEXT = b'{"type":"user","message":{"role":"user","content":[]}}\n'


class Request(Struct):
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


def _replayable(path: str, turn: Turn) -> Past:
    return Past(
        path,
        turn.id,
        turn.cwd,
        turn.model,
        turn.effort,
        turn.tokens,
        classify(turn.uses[0].name, turn.uses[0].input, turn.cwd),
    )


def candidates(store: Store, project: str) -> list[Past]:
    """Typed prompts that were answered with a tool call, in a folder that is still there."""
    found: dict[str, Past] = {}
    for (path,) in store.rows("SELECT path FROM files WHERE is_main AND responses ORDER BY modified, path"):
        for turn in read_turns(path) if os.path.exists(path) else ():
            if turn.opens_with_tool and project in turn.cwd and os.path.isdir(turn.cwd):
                found.setdefault(turn.id, _replayable(path, turn))
    return list(found.values())


def inventory(store: Store, project: str) -> Sheet:
    kinds = Counter((turn.model, turn.effort or "", turn.recorded.tool) for turn in candidates(store, project))
    return Sheet(
        "Turns that can be replayed",
        ["model", "effort", "tool", "turns"],
        [[*kind, n] for kind, n in sorted(kinds.items())],
    )


def sample(turns: list[Past], request: Request) -> list[Past]:
    """One for each tool, and then at random, which keeps the tools in proportion."""
    pool = [turn for turn in turns if request.old in turn.model]
    if not pool:
        raise UsageError(
            f"No past turn of `{request.old}` can be replayed. {suggest('', {turn.model for turn in turns})}"
        )
    pool.sort(key=lambda turn: Random(f"{request.seed}/{turn.id}").random())
    firsts = {turn.recorded.tool: turn for turn in reversed(pool)}
    chosen, sessions = dict[str, Past](), Counter[str]()
    for turn in (*firsts.values(), *pool):
        if len(chosen) < request.turns and turn.id not in chosen and sessions[turn.path] < PER_SESSION:
            chosen[turn.id] = turn
            sessions[turn.path] += 1
    return list(chosen.values())


Ask = tuple[str, str, int]  # a turn, an arm and a draw


class Rerun:
    """Answers are kept as they come, so the same command resumes, or only reports once all are in."""

    def __init__(self, store: Store, request: Request) -> None:
        self._store, self._request, self._halt = store, request, Halt()
        name = hashlib.sha256(msgspec.json.encode(request)).hexdigest()[:12]
        self._log = store.folder / f"replay-{name}.jsonl"
        kept = store.note(self._log.name)
        self.turns = (
            msgspec.json.decode(kept, type=list[Past]) if kept else sample(candidates(store, request.project), request)
        )
        self._answers: dict[Ask, Action] = {}
        for text in self._log.read_bytes().splitlines() if self._log.exists() else ():
            with contextlib.suppress(ValueError):
                ask, action = msgspec.json.decode(text, type=tuple[Ask, Action])
                self._answers[ask] = action
        arms = [("new", 0), *(("old", draw) for draw in range(request.draws))]
        self.pending = [
            (turn, (turn.id, *arm)) for turn in self.turns for arm in arms if (turn.id, *arm) not in self._answers
        ]

    def run(self, jobs: int, timeout: float, progress: Callable[[str], None]) -> Agreement:
        self._store.keep(self._log.name, msgspec.json.encode(self.turns))
        failures = 0
        with contextlib.ExitStack() as stack:
            pool = ThreadPoolExecutor(jobs)
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(self._halt)
            steps = pool.map(lambda job: self._step(job[0], job[1][1], timeout), self.pending)
            for done, ((_, ask), action) in enumerate(zip(self.pending, steps, strict=True), 1):
                progress(f"replay {done} of {len(self.pending)}")
                if isinstance(action, Action):
                    self._answers[ask] = action
                    with open(self._log, "ab", opener=private_opener) as log:
                        log.write(b"\n" + msgspec.json.encode([ask, action]))
                elif 5 * (failures := failures + 1) > done >= min(5, len(self.pending)):
                    raise UsageError(
                        f"Too many replays failed: {action}. Check `claude`, then repeat the command to resume."
                    )
        return self._compared(failures)

    def _compared(self, failures: int) -> Agreement:
        trials = []
        for turn in self.turns:
            new, *old = (
                self._answers.get((turn.id, *arm))
                for arm in [("new", 0), *(("old", n) for n in range(self._request.draws))]
            )
            if new and all(old):
                trials.append(Trial(turn.path, turn.recorded, list(filter(None, old)), [new]))
        if not trials:
            raise UsageError("No turn could be replayed in both arms. Check `claude`, then repeat the command.")
        result = compare(trials)
        result.notes += [f"{failures} replays failed. Repeat the command to try them again."] if failures else []
        return result

    def _step(self, turn: Past, arm: str, timeout: float) -> Action | str:
        """The proposed action, or why there is none. A hook denies every tool, and the client is ended at the first."""
        request = self._request
        command = ["claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        command += ["--resume", turn.path, "--resume-session-at", turn.id, "--fork-session", "--no-session-persistence"]
        command += ["--model", request.new if arm == "new" else turn.model, "--max-turns", "1", "--strict-mcp-config"]
        command += ["--permission-mode", "dontAsk", "--setting-sources", "", "--settings", json.dumps(_DENY_ALL)]
        command += ["--effort", turn.effort] if turn.effort and request.effort else []
        command += ["--mcp-config", request.mcp_config] if request.mcp_config else []
        tree = Tree(command, {}, Path(turn.cwd), stderr=subprocess.DEVNULL)
        assert tree.process.stdin and tree.process.stdout
        timer = threading.Timer(timeout, tree.kill)
        with io.TextIOWrapper(tree.process.stdout, "utf-8", "replace") as output, contextlib.ExitStack() as stack:
            for end in (tree.kill, timer.cancel):
                stack.callback(end)
            stack.enter_context(self._halt.watching(tree.kill))
            timer.start()
            with tree.process.stdin, contextlib.suppress(OSError):
                tree.process.stdin.write(_NO_NEW_TEXT)
            for event in (event for line in output for event in events_in(line)):
                for block in dig(event, "message", "content") or () if event.get("type") == "assistant" else ():
                    if block.get("type") == "tool_use":
                        return classify(block["name"], block.get("input") or {}, turn.cwd)
                if event.get("type") == "result":
                    return (
                        str(event.get("result") or event.get("errors"))[:200]
                        if event.get("is_error")
                        else classify("", {}, "")
                    )
        return "the client gave no result in time"
