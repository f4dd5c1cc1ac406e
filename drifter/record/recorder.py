"""`drifter record`: running the agent against the real servers, and adding what it saw to the task's fixture."""

import contextlib
from collections.abc import Callable
from datetime import UTC, date, datetime

from msgspec import Struct
from msgspec.structs import replace

from drifter.agents.brief import Brief
from drifter.base.errors import Exit, UsageError
from drifter.base.text import clip
from drifter.config.model import Task
from drifter.config.project import Project
from drifter.config.secrets import scrubber_of
from drifter.evaluate import assertions
from drifter.evaluate.faults import AnyFault, Crashed, Errored, NoCall, TimedOut
from drifter.experiment import spending
from drifter.experiment.grading import check_graders, graded
from drifter.experiment.harness import AnyAgent, Harness, check_agent
from drifter.experiment.keeping import redacted_faults
from drifter.experiment.setting import as_stored, check_names
from drifter.fixture import store
from drifter.fixture.model import Fixture
from drifter.fixture.scrubbing import scrubbed_by, scrubbed_manifest, thorough_for
from drifter.live.manifest import fetch_manifest
from drifter.observe.observer import Observer
from drifter.privacy.redactor import Redactor
from drifter.record.capture import Capture
from drifter.record.consent import Consent
from drifter.record.expected import Expected, expected_of
from drifter.recordings.opening import library_of
from drifter.replay.steps import step_of
from drifter.sandbox.pool import Pool, Sandboxes
from drifter.tasks.keep import keep_task
from drifter.trace import world
from drifter.trace.model import Call, Manifest, Recording, error_in, result_keys
from drifter.trace.run import Run

DEFAULT_REPEATS = 3


class Take(Struct):
    calls: int
    new_calls: int = 0
    added: bool = False
    problem: str = ""  # filled in by the report
    fault: AnyFault | None = None  # why it was not kept
    blocked: list[str] = []
    first_error: str = ""
    errors: dict[str, str] = {}  # the first error of each tool that gave only errors
    traceback: str = ""
    only_asks: bool = False  # its answer is a question to the user

    @property
    def is_sound(self) -> bool:
        return self.fault is None and not self.blocked


class Recorded(Struct):
    task: str
    fixture: str
    takes: list[Take] = []
    notes: list[str] = []
    approved: bool = False  # whether git can see the fixture
    waiting: str = ""  # the file that holds new recordings until they are approved
    exit: int = 0
    expected: Expected | None = None


def servers_to_record(project: Project, task: Task, server: str | None, agent: AnyAgent) -> list[str]:
    names = [server] if server else task.servers or [entry.name for entry in project.config.servers]
    names = [project.launch(name).name for name in names] or [project.launch(None).name]
    check_agent(agent, project.folders.root, names)
    check_graders(project, task)
    return names


class Recorder:
    def __init__(self, project: Project, task: Task, agent: AnyAgent, servers: list[str], consent: Consent) -> None:
        self._project, self._task, self._agent, self._servers, self._consent = project, task, agent, servers, consent
        self._scrubber = scrubber_of(project)
        self._path = project.folders.fixture(task.id)
        self._report = Recorded(task.id, str(self._path.relative_to(project.folders.root)))
        self._has_written = False  # to a server that is neither reset nor sandboxed
        self._occasion = world.new_occasion()
        store.read_if_there(self._path)  # a broken one must be found before anything is spent

    def record(
        self,
        repeats: int | None,
        timeout: float,
        progress: Callable[[str], None] = lambda _: None,
        *,
        anew: bool = False,
    ) -> Recorded:
        """Without `repeats`, up to three times, stopping early after a live write or when nothing is new."""
        report = self._report
        with Pool(self._project) as pool, Harness(self._project.folders) as harness:
            manifests = self._manifests(pool)
            for number in range(1, (repeats or DEFAULT_REPEATS) + 1):
                progress(f"recording {number}: {self._task.id}")
                capture = Capture(manifests, self._consent.tests)
                run, recording = self._play(pool, harness, capture, timeout)
                take = self._judge(harness, capture, run, recording, timeout, anew=anew and number == 1)
                report.takes.append(take)
                if not take.is_sound or (repeats is None and (self._has_written or not take.added)):
                    break
        last = report.takes[-1]
        if not last.is_sound:
            report.exit = (
                Exit.TASK if last.fault and last.fault.verdict == "task" and not last.first_error else Exit.INCONCLUSIVE
            )
        if any(take.is_sound for take in report.takes):
            report.expected = expected_of(
                self._project, self._task, store.with_waiting(self._project.folders, self._path)
            )
        return report

    def _manifests(self, pool: Pool) -> dict[str, Manifest]:
        with Sandboxes(pool, stderr="labelled") as sandboxes:
            for name in self._servers:  # a server may not even start without what its reset makes
                sandboxes.reset(name)
            return {name: fetch_manifest(sandboxes.connect(name), name) for name in self._servers}

    def _play(self, pool: Pool, harness: Harness, capture: Capture, timeout: float) -> tuple[Run, Recording]:
        folders, task = self._project.folders, self._task
        started = datetime.now(UTC).replace(microsecond=0)
        with Sandboxes(pool) as sandboxes:
            for name in self._servers:
                sandboxes.reset(name)
            with contextlib.ExitStack() as stack:
                servers = {}
                for name in self._servers:
                    observer = Observer(self._project.launch(name), folders)
                    stack.callback(observer.close)
                    servers[name] = capture.around(name, sandboxes.connect(name), observer.tap)
                run = harness.play(
                    self._agent, Brief(task.id, task.prompt, folders.root, timeout, turns=task.turns), servers
                ).run
            has_folder = any(name in pool.folders for name in self._servers)
            end_state = sandboxes.end_state() if has_folder else None
        if run.ending == "outage":
            detail = self._scrubber.redactor.text(run.detail).rstrip(".")
            raise UsageError(f"The agent's client could not run: {detail}. Check its login and its provider.")
        recording = Recording(
            capture.calls, answer=run.answer, time=started, world=self._world_of(pool), end_state=end_state
        )
        for call in capture.calls:
            if self._consent.is_live_write(call, capture.manifests[call.server].by_name().get(call.name)):
                self._has_written = True
                if not self._project.server(call.server).reset:
                    self._occasion = world.new_occasion()
        return run, recording

    def _world_of(self, pool: Pool) -> str:
        has_only_folders = all(name in pool.folders for name in self._servers)
        return world.named(pool.digests(self._servers), "" if has_only_folders else self._occasion)

    def _judge(
        self, harness: Harness, capture: Capture, run: Run, raw: Recording, timeout: float, *, anew: bool
    ) -> Take:
        thorough = thorough_for(raw, self._scrubber)
        recording = scrubbed_by(replace(raw, complete=run.ending == "finished"), thorough)
        manifests = {name: scrubbed_manifest(manifest, thorough) for name, manifest in capture.manifests.items()}
        prompt, *turns = thorough.scrub_request([self._task.prompt, *self._task.turns])
        fixture = Fixture(prompt, date.today().isoformat(), manifests, [recording], turns=turns)
        own = [call for call in recording.calls if not call.repeated]
        take = Take(len(own), blocked=list(dict.fromkeys(call.name for call in recording.blocked)))
        take.only_asks = (run.answer or "").rstrip(" \n*_").endswith("?") and not self._wrote(capture)
        if not take.blocked:
            take.errors = _lasting_errors(own)
            take.fault = _flaw(run, recording, take, thorough.redactor) or self._failed_assertion(
                harness, run, fixture, timeout
            )
        if take.fault is None:
            self._keep(fixture, take, anew=anew and not take.blocked)
            spending.remember(self._project.folders, self._task.id, self._agent, [run])
        return take

    def _wrote(self, capture: Capture) -> bool:
        return any(
            self._consent.writes(call, capture.manifests[call.server].by_name().get(call.name))
            for call in capture.calls
        )

    def _failed_assertion(self, harness: Harness, run: Run, fixture: Fixture, timeout: float) -> AnyFault | None:
        library = library_of(self._project, fixture)
        check_names(self._project, self._task, library)
        steps = []
        for call in (call for call in fixture.calls if not call.repeated):
            steps.append(step_of(library.request(call), "ok" if call.outcome == "ok" else "error"))
            steps[-1].keys = result_keys(call.result or {}) if self._task.assertions.result_has_keys else []
        played = replace(run, steps=steps + run.steps)
        faults = assertions.faults(as_stored(self._task.assertions, self._scrubber), played)
        faults = faults or redacted_faults(graded(self._project, harness, self._task, played, timeout), self._scrubber)
        return next(iter(faults), None)

    def _keep(self, fixture: Fixture, take: Take, *, anew: bool) -> None:
        folders, report = self._project.folders, self._report
        added = store.add(folders, self._path, fixture, anew=anew)
        take.added, take.new_calls = added.changed, added.new_requests
        report.notes += added.notes
        report.approved = not store.is_hidden(self._path)
        if added.path != self._path:
            report.waiting = str(added.path.relative_to(folders.root))
        keep_task(self._project, replace(self._task, prompt=fixture.prompt or ""))


def _flaw(run: Run, recording: Recording, take: Take, redactor: Redactor) -> AnyFault | None:
    if run.ending != "finished":
        take.traceback = redactor.text(run.traceback)
        return (TimedOut if run.ending == "timeout" else Crashed)(redactor.text(run.detail))
    if not recording.calls:
        return NoCall()
    if all(call.outcome != "ok" for call in recording.calls):
        take.first_error = _error_of(recording.calls[0])
        return Errored(recording.calls[0].name)
    return None


def _lasting_errors(calls: list[Call]) -> dict[str, str]:
    working = {call.name for call in calls if call.outcome == "ok"}
    latest_first = reversed(calls)  # so that each tool is left with its first error
    return {call.name: _error_of(call) for call in latest_first if call.name not in working}


def _error_of(call: Call) -> str:
    return clip(error_in(call.result) or "nothing", 160)
