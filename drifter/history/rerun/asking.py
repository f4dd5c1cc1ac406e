"""`history replay`: asking two models for the first step of past turns, with no tool run."""

import contextlib
import hashlib
import io
import json
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from drifter.agents.output import events_in
from drifter.base.errors import UsageError
from drifter.base.files import private_opener
from drifter.base.halt import Halt
from drifter.base.process import Tree
from drifter.base.values import Json, dig
from drifter.history.rerun.actions import Action, Agreement, Trial, classify, compare
from drifter.history.rerun.sampling import Past, RerunOptions, candidates, sample
from drifter.history.store import Store

_DENY_ALL = {"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": "exit 2"}]}]}}
_NO_NEW_TEXT = b'{"type":"user","message":{"role":"user","content":[]}}\n'


type Ask = tuple[str, str, int]  # a turn, an arm and a draw


class Rerun:
    """Answers are kept as they come, so the same command resumes, or only reports once all are in."""

    def __init__(self, store: Store, request: RerunOptions) -> None:
        self._store, self._request, self._halt = store, request, Halt()
        name = hashlib.sha256(msgspec.json.encode(request)).hexdigest()[:12]
        self._log = store.folder / f"replay-{name}.jsonl"
        if kept := store.note(self._log.name):
            self.turns = msgspec.json.decode(kept, type=list[Past])
        else:
            self.turns = sample(candidates(store, request.project), request)
        self._answers: dict[Ask, Action] = {}
        if self._log.exists():
            for text in self._log.read_bytes().splitlines():
                with contextlib.suppress(ValueError):
                    ask, action = msgspec.json.decode(text, type=tuple[Ask, Action])
                    self._answers[ask] = action
        self.pending = [(turn, ask) for turn in self.turns for ask in self._asks(turn) if ask not in self._answers]

    def _asks(self, turn: Past) -> list[Ask]:
        return [(turn.id, "new", 0), *((turn.id, "old", draw) for draw in range(self._request.draws))]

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
                    continue
                failures += 1
                if done >= min(5, len(self.pending)) and failures > done / 5:
                    raise UsageError(f"Too many replays failed: {action}. Check `claude`, then repeat it to resume.")
        return self._compared(failures)

    def _compared(self, failures: int) -> Agreement:
        trials = []
        for turn in self.turns:
            new, *old = map(self._answers.get, self._asks(turn))
            if new and all(old):
                trials.append(Trial(turn.path, turn.recorded, list(filter(None, old)), [new]))
        if not trials:
            raise UsageError("No turn could be replayed in both arms. Check `claude`, then repeat the command.")
        result = compare(trials)
        if failures:
            result.notes.append(f"{failures} replays failed. Repeat the command to try them again.")
        if not self._request.mcp_config:
            result.notes.append("Turns that began with an MCP tool were left out. They need --mcp-config.")
        return result

    def _step(self, turn: Past, arm: str, timeout: float) -> Action | str:
        """The proposed action, or why there is none. A hook denies every tool, and the client is ended at the first."""
        request = self._request
        command = ["claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        command += ["--resume", turn.path, "--resume-session-at", turn.id, "--fork-session", "--no-session-persistence"]
        command += ["--model", request.new if arm == "new" else turn.model, "--max-turns", "1", "--strict-mcp-config"]
        command += ["--permission-mode", "dontAsk", "--setting-sources", "", "--settings", json.dumps(_DENY_ALL)]
        if turn.effort and request.effort:
            command += ["--effort", turn.effort]
        if request.mcp_config:
            command += ["--mcp-config", request.mcp_config]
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
            steps = (_step_in(event, turn.cwd) for line in output for event in events_in(line))
            return next(filter(None, steps), "the client gave no result in time")


def _step_in(event: Json, cwd: str) -> Action | str | None:
    if event.get("type") == "result":
        return str(event.get("result") or event.get("errors"))[:200] if event.get("is_error") else classify("", {}, "")
    blocks = (dig(event, "message", "content") or ()) if event.get("type") == "assistant" else ()
    uses = (block for block in blocks if block.get("type") == "tool_use")
    return next((classify(use["name"], use.get("input") or {}, cwd) for use in uses), None)
