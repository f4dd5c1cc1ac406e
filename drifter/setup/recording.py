"""`drifter record`: running the agent against the real servers, and adding what it saw to the task's fixture."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from msgspec import Struct

from drifter.agents.brief import Brief
from drifter.base.errors import Exit, UsageError
from drifter.base.process import run_to_end
from drifter.base.text import clip, count
from drifter.base.values import Json, leaves
from drifter.config.launch import Launch, expand
from drifter.config.model import Task
from drifter.config.project import Project
from drifter.evaluate import spending
from drifter.evaluate.harness import AnyAgent, Harness, check_agent
from drifter.evaluate.setting import blocked_advice
from drifter.record.capture import Capture
from drifter.record.live import fetch_manifest
from drifter.record.observer import Observer
from drifter.setup.tasks import keep_task
from drifter.sources import fixtures
from drifter.sources.live import connector
from drifter.sources.recordings import classifier_of, scrubber_of
from drifter.trace.fixture import Fixture
from drifter.trace.model import Call, Recording
from drifter.wire.peer import Tapped

DEFAULT_REPEATS = 3


class Take(Struct):
    calls: int
    new_calls: int
    added: bool
    problem: str = ""


class Recorded(Struct):
    task: str
    fixture: str
    takes: list[Take] = []
    notes: list[str] = []
    approved: bool = False  # whether git can see the fixture
    waiting: str = ""  # the file that holds recordings with new personal data until they are approved
    exit: int = 0


@dataclass
class Consent:
    """Which calls may reach a live server. `ask` puts a call to the user, whose answer holds for that tool."""

    project: Project
    allow_writes: bool = False
    ask: Callable[[Call], bool] | None = None
    _answers: dict[tuple[str, str], bool] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, call: Call, tool: Json | None) -> bool:
        if self.allow_writes or classifier_of(self.project).classify(call.server, call.name, tool).may_go_live:
            return True
        with self._lock:
            if (call.server, call.name) not in self._answers and self.ask and tool:
                self._answers[call.server, call.name] = self.ask(call)
            return self._answers.get((call.server, call.name), False)

    @property
    def wrote(self) -> bool:
        return self.allow_writes or any(self._answers.values())


def servers_to_record(project: Project, task: Task, server: str | None, agent: AnyAgent) -> list[Launch]:
    names = [server] if server else task.servers or [entry.name for entry in project.config.servers]
    launches = [project.launch(name) for name in names] or [project.launch(None)]
    check_agent(agent, project.folders.root, names)
    return launches


class Recorder:
    def __init__(self, project: Project, task: Task, agent: AnyAgent, launches: list[Launch], consent: Consent) -> None:
        self._project, self._task, self._agent, self._launches, self._consent = project, task, agent, launches, consent
        self._scrubber = scrubber_of(project)
        self._path = project.folders.fixture(task.id)
        fixtures.read_if_there(project.folders, self._path)  # a broken one must be found before anything is spent

    def record(self, repeats: int | None, timeout: float, progress: Callable[[str], None] = lambda _: None) -> Recorded:
        """Without `repeats`, up to three times, stopping early after a write or when nothing is new."""
        self._reset_all()  # a server may not even start without what its reset makes
        manifests = {one.name: fetch_manifest(connector(one, "labelled"), one.name) for one in self._launches}
        report = Recorded(self._task.id, str(self._path.relative_to(self._project.folders.root)))
        with Harness(self._project.folders) as harness:
            for number in range(1, (repeats or DEFAULT_REPEATS) + 1):
                progress(f"recording {number}: {self._task.id}")
                if number > 1:
                    self._reset_all()
                take = self._take(harness, Capture(manifests, self._consent), timeout, report)
                report.takes.append(take)
                if take.problem or (repeats is None and (self._consent.wrote or not take.new_calls)):
                    break
        last = report.takes[-1]
        if last.problem:
            report.exit = Exit.INCONCLUSIVE
        elif not last.new_calls:
            report.notes.append("The last recording held no new request, so more of them are unlikely to help.")
        elif last.new_calls < last.calls or len(report.takes) > 1:
            news = count(last.new_calls, "new request")
            report.notes.append(f"The last recording still held {news}. More would help.")
        return report

    def _take(self, harness: Harness, capture: Capture, timeout: float, report: Recorded) -> Take:
        folders = self._project.folders
        with contextlib.ExitStack() as stack:
            servers = {}
            for launch in self._launches:
                observer = Observer(launch, folders)
                stack.callback(observer.close)
                tapped = partial(Tapped, connector(launch), observer.tap, "run")
                servers[launch.name] = capture.around(launch.name, tapped)
            run = harness.play(self._agent, Brief(self._task.id, self._task.prompt, folders.root, timeout), servers).run
        detail = self._scrubber.redactor.text(run.detail)
        recording, manifests = capture.scrubbed(self._scrubber, complete=run.ending == "finished")
        take = Take(len(recording.calls), 0, added=False)
        if recording.calls:
            prompt, today = self._scrubber.scrub(self._task.prompt), date.today().isoformat()
            added = fixtures.add(folders, self._path, Fixture(prompt, today, manifests, [recording]))
            take.added, take.new_calls = added.changed, added.new_requests
            report.notes += added.notes + _failures(recording)
            report.approved = not fixtures.is_hidden(self._path)
            report.waiting = report.waiting if added.path == self._path else str(added.path.relative_to(folders.root))
            keep_task(self._project, self._task)
            spending.remember(folders, self._task.id, self._agent, [run])
        if run.ending == "outage":
            problem = f"The agent's client could not run: {detail.rstrip('.')}"
            raise UsageError(f"{problem}. Check its login and its provider.")
        if recording.blocked:
            take.problem = blocked_advice(self._task.id, [call.name for call in recording.blocked])
        elif run.ending != "finished":
            take.problem = f"the agent failed: {detail}"
        elif not recording.calls:
            take.problem = "the agent called no tool. Check that the prompt needs one, and run `drifter doctor`"
        return take

    def _reset_all(self) -> None:
        resets = {server.name: server.reset for server in self._project.config.servers}
        for launch in (launch for launch in self._launches if resets[launch.name]):
            owner = f"The reset command of `{launch.name}`"
            if status := run_to_end([expand(word, owner) for word in resets[launch.name]], launch.env, launch.cwd):
                raise UsageError(f"{owner} exited with status {status}. Nothing was recorded.")


def _failures(recording: Recording) -> list[str]:
    if any(call.outcome not in ("error", "fault") for call in recording.calls):
        return []
    first = recording.calls[0]
    said = next((str(value) for path, value in leaves(first.result) if path[-1:] in (("text",), ("message",))), "")
    return [f"Every call failed, so few changes will apply to this task. `{first.name}` said: {clip(said, 160)}"]
