"""A checked drifter.yaml, and the answers that commands need from it."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from drifter.base import yamlfile
from drifter.base.convert import Steps, convert
from drifter.base.errors import UsageError, choose, suggest
from drifter.base.files import PROJECT
from drifter.config import locate
from drifter.config.launch import Launch, launch_of
from drifter.config.locate import Folders
from drifter.config.model import Agent, Assertions, Calibration, Config, Sandbox, Server, Task
from drifter.privacy.rules import Rules

_HINTS = {
    "result_contains": "Use `result_has_keys` for what a tool returns, or `answer_matches` for the agent's answer.",
    "args": "Put the arguments in `command`, after the program.",
}
TASK_ID = re.compile(r"\w[\w .-]{0,99}")
_FUNCTION = re.compile(r"[\w.]+:[\w.]+")


class Project(Struct):
    folders: Folders
    path: Path | None = None
    config: Config = field(default_factory=Config)

    def place(self, *steps: str | int) -> str:
        return yamlfile.place(self.path, steps) if self.path else locate.NAME

    def server(self, name: str | None) -> Server:
        servers = {server.name: server for server in self.config.servers}
        if not servers:
            raise UsageError(f"{self.path} has no `servers`. Add one, or run `drifter init`.")
        return servers[choose("server", name, servers, "--server")]

    def launch(self, name: str | None) -> Launch:
        return launch_of(msgspec.to_builtins(self.server(name)), self.folders.root)._replace(rules=self.rules)

    @property
    def rules(self) -> Rules:
        return Rules(tuple(self.config.redact.names), tuple(self.config.redact.patterns))

    def task(self, name: str | None) -> Task:
        tasks = {task.id: task for task in self.config.tasks}
        if not tasks and name is None:
            raise UsageError('There is no task yet. Make one with: drifter record "what the agent should do"')
        return tasks[choose("task", name, tasks, "--task-id")]

    def agent(self, name: str | None = None) -> Agent:
        if name is not None:
            return self.config.agents[choose("entry under `agents`", name, self.config.agents, "--against-agent")]
        if self.config.agent is None:
            raise UsageError(
                f"{self.path or locate.NAME} has no `agent`. Add `agent: {{preset: claude-code}}` (or codex, gemini), "
                "or `agent: {command: [your, agent]}`."
            )
        return self.config.agent

    def calibration(self) -> tuple[Calibration, list[str]]:
        """The settings in calibration.yaml, and its keys that have no effect."""
        path = self.folders.root / "calibration.yaml"
        raw = locate.read_raw(path) if path.exists() else {}
        calibration = convert(raw, Calibration, partial(yamlfile.place, path))
        used = msgspec.to_builtins(calibration)
        inner = [
            f"{key}.{name}" for key in ("behavior", "baseline") for name in raw.get(key) or () if name not in used[key]
        ]
        return calibration, [key for key in raw if key not in used] + inner


def load(explicit: str | None = None, *, required: bool = True, runs: str | None = None) -> Project:
    """`runs` overrides where the corpus is."""
    path = locate.find(explicit)
    if path is None and required:
        raise locate.missing()
    place = partial(yamlfile.place, path or Path())
    config = convert(locate.read_raw(path), Config, place, _HINTS) if path else Config()
    for steps, problem in _problems(config):
        raise UsageError(f"{place(steps)}: {problem}")
    root = path.parent if path else Path.cwd()
    for task in config.tasks:
        task.prompt, *task.turns = (text.replace(PROJECT, str(root)) for text in (task.prompt, *task.turns))
        if task.assertions.rubric:
            task.assertions.grader = task.assertions.grader or config.grader
    return Project(Folders.at(root, str(Path(runs).resolve()) if runs else config.record.dir), path, config)


type Problem = tuple[Steps, str]


def _problems(config: Config) -> Iterator[Problem]:
    yield from _server_problems(config)
    agents: dict[Steps, Agent | None] = {("agents", name): agent for name, agent in config.agents.items()}
    for steps, agent in (agents | {("agent",): config.agent}).items():
        if agent and not agent.preset and bool(agent.command) == bool(agent.function):
            yield steps, "an agent needs one of `preset`, `command` and `function`."
        if agent and agent.function and not _FUNCTION.fullmatch(agent.function):
            yield (*steps, "function"), "write `function` as module:function."
    yield from _task_problems(config)
    for index, pattern in enumerate(config.redact.patterns):
        yield from _pattern_problems(("redact", "patterns", index), "patterns", pattern)


def _server_problems(config: Config) -> Iterator[Problem]:
    names = set[str]()
    for index, server in enumerate(config.servers):
        if bool(server.command) == bool(server.url):
            yield ("servers", index), f"server `{server.name}` needs either `command` or `url`, and not both."
        if server.name in names:
            yield ("servers", index), f"two servers are named `{server.name}`. Rename one."
        if server.url and isinstance(server.sandbox, Sandbox):
            yield (
                ("servers", index, "sandbox"),
                "a server at a URL cannot be moved to a copy of a folder. Use `command`.",
            )
        names.add(server.name)


def _task_problems(config: Config) -> Iterator[Problem]:
    servers, ids = {server.name for server in config.servers}, set[str]()
    for index, task in enumerate(config.tasks):
        if not TASK_ID.fullmatch(task.id):
            yield ("tasks", index, "id"), "a task's id names its fixture, so use only letters, digits, `-` and `_`."
        if task.id.casefold() in ids:
            yield ("tasks", index, "id"), f"two tasks have the id `{task.id}`. Rename one."
        ids.add(task.id.casefold())
        for name in set(task.servers) - servers:
            yield ("tasks", index, "servers"), f"there is no server `{name}`. {suggest(name, servers)}"
        yield from _assertion_problems(("tasks", index, "assert"), task.assertions, config)


def _assertion_problems(steps: Steps, assertions: Assertions, config: Config) -> Iterator[Problem]:
    yield from _pattern_problems((*steps, "answer_matches"), "answer_matches", assertions.answer_matches)
    for key, patterns in (("calls", assertions.required), ("never_calls", assertions.forbidden)):
        for index, pattern in enumerate(patterns):
            yield from _pattern_problems((*steps, key, index), "matches", pattern.matches)
            if key == "never_calls" and pattern.times is not None:
                yield (*steps, key, index), "`times` has no meaning under `never_calls`. Move it to `calls`."
    if assertions.check and not _FUNCTION.fullmatch(assertions.check):
        yield (*steps, "check"), "write `check` as module:function."
    grader = assertions.grader or config.grader
    if assertions.rubric and not grader:
        yield (*steps, "rubric"), "a `rubric` needs a `grader`: the name of an entry under `agents`."
    elif assertions.rubric and grader not in config.agents:
        yield (*steps, "rubric"), f"`agents` has no grader `{grader}`. {suggest(grader, config.agents)}"


def _pattern_problems(steps: Steps, key: str, pattern: str | None) -> Iterator[Problem]:
    try:
        re.compile(pattern or "")
    except re.PatternError as error:
        yield steps, f"`{key}` is not a regular expression ({error}). Put \\ before a literal bracket."
