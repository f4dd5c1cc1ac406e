"""Checks everything that a run depends on. Each problem comes with its fix."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.base.text import count, quoted, record_command
from drifter.config.model import Task
from drifter.config.project import Project
from drifter.config.secrets import scrubber_of
from drifter.evaluate.result import Remark
from drifter.experiment.harness import check_agent
from drifter.experiment.options import Options, rule_of
from drifter.experiment.setting import prepare
from drifter.fixture.scrubbing import scrubbed_manifest
from drifter.fixture.store import every_fixture
from drifter.live.connect import connector
from drifter.live.manifest import fetch_manifest
from drifter.mutate.diff import diff_manifests
from drifter.mutate.limits import refusals
from drifter.recordings.finding import find_sources, recorded_capabilities
from drifter.recordings.opening import classifier_of
from drifter.replay.coverage import measure
from drifter.sandbox.hint import sandbox_hint
from drifter.sandbox.pool import Pool, Sandboxes
from drifter.schema.validate import skipped_keywords
from drifter.trace.model import Manifest

type State = Literal["ok", "warning", "problem"]


class Diagnosis(Struct):
    subject: str
    state: State
    text: str
    remarks: list[Remark] = []  # which the report adds to the text
    task: str = ""


class Report(NamedTuple):
    state: State
    text: str
    remarks: list[Remark] = []  # noqa: RUF012
    task: str = ""


class Checkup(Struct):
    checks: list[Diagnosis]

    @property
    def healthy(self) -> bool:
        return all(check.state != "problem" for check in self.checks)


class Doctor:
    def __init__(self, project: Project, timeout: float) -> None:
        self._project, self._timeout = project, timeout
        self._live: dict[str, Manifest] = {}

    def examine(self, progress: Callable[[str], None]) -> Checkup:
        config = self._project.config
        checks: dict[str, Callable[[], Report]] = {"config": self._config}
        checks |= {f"server {server.name}": partial(self._server, server.name) for server in config.servers}
        checks["agent"] = partial(self._agent, None)
        checks |= {f"agent {name}": partial(self._agent, name) for name in config.agents}
        if config.agent and config.servers:
            checks |= {f"task {task.id}": partial(self._task, task) for task in config.tasks}
        findings = []
        for subject, check in checks.items():
            progress(f"checking {subject}")
            try:
                findings.append(Diagnosis(subject, *check()))
            except UsageError as error:
                findings.append(Diagnosis(subject, "problem", str(error)))
        return Checkup(findings)

    def _config(self) -> Report:
        remarks = rule_of(self._project, Options())[1]
        if not self._project.config.tasks:
            return Report(
                "warning", 'There is no task yet. Make one with: drifter record "what the agent should do"', remarks
            )
        return Report("warning" if remarks else "ok", str(self._project.path), remarks)

    def _server(self, name: str) -> Report:
        capabilities = recorded_capabilities(find_sources(self._project, every_fixture(self._project)), name)
        with Pool(self._project) as pool, Sandboxes(pool) as sandboxes:
            connect = sandboxes.connect(name) if name in pool.folders else connector(self._project.launch(name))
            manifest = fetch_manifest(connect, name, self._timeout, capabilities)
        tools, self._live[name] = manifest.tools, scrubbed_manifest(manifest, scrubber_of(self._project))
        kinds = {tool["name"]: classifier_of(self._project).classify(name, tool["name"], tool) for tool in tools}
        text = f"{count(len(tools), 'tool')}, {sum(kind.may_go_live for kind in kinds.values())} known to be read-only."
        server, warnings = self._project.server(name), [f"{refusal}." for refusal in refusals(tools, name)[:5]]
        if skipped := skipped_keywords(tools):
            warnings.append(f"Replay cannot compile {quoted(skipped[:5])}, and checks calls against the rest.")
        unsure = [tool for tool, kind in kinds.items() if kind.risk in ("read", "unknown") and not kind.may_go_live]
        if unsure and not server.sandbox:
            more = " and others" if len(unsure) > 8 else ""
            warnings.append(f"If {quoted(unsure[:8])}{more} only read, list them under `policy.read_only`.")
        hint = sandbox_hint(msgspec.to_builtins(server), self._project.folders.root)
        return Report("warning" if warnings else "ok", " ".join([text, *warnings, hint]).strip())

    def _agent(self, name: str | None) -> Report:
        if name is None and self._project.config.agent is None:
            return Report(
                "warning", "Without one, only `observe` works. Add an `agent` with a `preset` or a `command`."
            )
        agent = self._project.agent(name)
        check_agent(agent, self._project.folders.root, [])
        program = agent.preset or agent.function or agent.command[0]
        return Report("ok", f"`{program}` was found. It is not run, which would cost.")

    def _task(self, task: Task) -> Report:
        record_it = f"`{record_command(task.id)}`"
        sources = find_sources(self._project, [], task=task.id)
        if not sources.servers:
            return Report("warning", f"It is not recorded yet. Run: {record_it}")
        setting = prepare(self._project, task, Options(), sources)
        record, library = setting.record, setting.library
        if record.blocked:
            return Report(
                "problem", f"{quoted(record.blocked)} was blocked when it was recorded. Run {record_it} to see why."
            )
        notes, floor = record.notes, rule_of(self._project, Options())[0].floor
        for server, manifest in library.manifests.items():
            if changes := diff_manifests(
                manifest, self._live.get(server, manifest), library.switched_on[server], server
            ):
                notes.append(
                    f"`{server}` has had {count(len(changes), 'change')} since. See: drifter diff --server {server}"
                )
        coverage = measure(library, floor, most=100)
        text = f"{count(coverage.sessions, 'distinct recording')}"
        if coverage.coverage is not None:
            text += f", coverage {coverage.coverage:.0%}"
            if coverage.coverage < floor and not record.sandboxed:
                notes.append(f"That is below {floor:.0%}. Record more: {record_it}")
        return Report(
            "warning" if notes or record.remarks else "ok", " ".join([text + ".", *notes]), record.remarks, task.id
        )
