"""Checks everything that a run depends on. Each problem comes with its fix."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.base.text import count, quoted, sentence
from drifter.base.values import Json
from drifter.config.model import Task
from drifter.config.project import Project
from drifter.evaluate.harness import check_agent
from drifter.evaluate.setting import Options, prepare, rule_of
from drifter.mutate.diff import diff
from drifter.record.live import fetch_manifest
from drifter.replay.coverage import measure
from drifter.sources.live import connector
from drifter.sources.recordings import classifier_of, find_sources, scrubber_of

State = Literal["ok", "warning", "problem"]


class Finding(Struct):
    subject: str
    state: State
    text: str


class Checkup(Struct):
    checks: list[Finding]

    @property
    def healthy(self) -> bool:
        return all(check.state != "problem" for check in self.checks)


class Doctor:
    def __init__(self, project: Project, timeout: float) -> None:
        self._project, self._timeout = project, timeout
        self._live: dict[str, list[Json]] = {}

    def examine(self, progress: Callable[[str], None]) -> Checkup:
        config = self._project.config
        checks: dict[str, Callable[[], tuple[State, str]]] = {"config": self._config}
        checks |= {f"server {server.name}": partial(self._server, server.name) for server in config.servers}
        checks["agent"] = partial(self._agent, None)
        checks |= {f"agent {name}": partial(self._agent, name) for name in config.agents}
        if config.agent and config.servers:
            checks |= {f"task {task.id}": partial(self._task, task) for task in config.tasks}
        findings = []
        for subject, check in checks.items():
            progress(f"checking {subject}")
            try:
                findings.append(Finding(subject, *check()))
            except UsageError as error:
                findings.append(Finding(subject, "problem", str(error)))
        return Checkup(findings)

    def _config(self) -> tuple[State, str]:
        notes = rule_of(self._project, Options())[1]
        if not self._project.config.tasks:
            notes.append('There is no task yet. Make one with: drifter record "what the agent should do"')
        return ("warning", " ".join(notes)) if notes else ("ok", str(self._project.path))

    def _server(self, name: str) -> tuple[State, str]:
        tools = fetch_manifest(connector(self._project.launch(name)), name, self._timeout).tools
        self._live[name] = scrubber_of(self._project).scrub_manifest(tools)
        kinds = {tool["name"]: classifier_of(self._project).classify(name, tool["name"], tool) for tool in tools}
        text = f"{count(len(tools), 'tool')}, {sum(kind.may_go_live for kind in kinds.values())} known to be read-only."
        unsure = [tool for tool, kind in kinds.items() if kind.risk in ("read", "unknown") and not kind.may_go_live]
        if unsure:
            more = " and others" if len(unsure) > 8 else ""
            return "warning", f"{text} If {quoted(unsure[:8])}{more} only read, list them under `policy.read_only`."
        return "ok", text

    def _agent(self, name: str | None) -> tuple[State, str]:
        if name is None and self._project.config.agent is None:
            return "warning", "Without one, only `observe` works. Add an `agent` with a `preset` or a `command`."
        agent = self._project.agent(name)
        check_agent(agent, self._project.folders.root, [])
        program = agent.preset or agent.function or agent.command[0]
        return "ok", f"`{program}` was found. It is not run, which would cost."

    def _task(self, task: Task) -> tuple[State, str]:
        record_it = f"drifter record --task-id {task.id}"
        sources = find_sources(self._project, [], task=task.id)
        if not sources.servers:
            return "warning", f"It is not recorded yet. Run: {record_it}"
        setting = prepare(self._project, task, Options(), sources)
        if setting.record.obstacle:
            return "problem", sentence(setting.record.obstacle)
        notes, floor = setting.record.notes, rule_of(self._project, Options())[0].floor
        for server, manifest in setting.library.manifests.items():
            if changes := diff(manifest.tools, self._live.get(server, manifest.tools)):
                since = count(len(changes), "change")
                notes.append(f"`{server}` has had {since} since. See: drifter diff --server {server}")
        found = measure(setting.library, floor, most=100)
        text = f"{count(found.sessions, 'distinct recording')}"
        if found.coverage is not None:
            text += f", coverage {found.coverage:.0%}"
            notes += [f"That is below {floor:.0%}. Record more: {record_it}"] if found.coverage < floor else []
        return "warning" if notes else "ok", " ".join([text + ".", *notes])
