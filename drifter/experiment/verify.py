"""`drifter verify`: does a server still give the recorded results? No agent runs."""

from datetime import UTC, datetime
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.errors import Exit, UsageError, choose
from drifter.base.values import Json
from drifter.config.model import Task
from drifter.config.project import Project
from drifter.corpus.shape import canonical
from drifter.evaluate.decide import Judge
from drifter.evaluate.faults import AnyFault
from drifter.experiment.options import Options, chosen_tasks
from drifter.experiment.setting import record_of
from drifter.fixture import store
from drifter.fixture.model import Fixture
from drifter.mutate.diff import diff_manifests
from drifter.mutate.patch import Patch
from drifter.recordings.finding import find_sources
from drifter.recordings.opening import open_library
from drifter.replay.library import Library
from drifter.sandbox.pool import Pool
from drifter.trace.model import Call, Manifest, Recording
from drifter.upgrade.diff import ListedChange
from drifter.upgrade.manifests import launch_from, live_manifest
from drifter.upgrade.plan import UnderTest, distinct, planned
from drifter.upgrade.resend import Replayed, Resender
from drifter.upgrade.results import BREAKING, Kind


class CallResult(Struct):
    server: str
    tool: str
    arguments: Json
    kind: Kind
    names: list[str]
    lines: list[str]
    tasks: list[str]


class StateResult(Struct):
    task: str
    faults: list[AnyFault]


class Verified(Struct):
    calls: list[CallResult] = []  # each distinct one, the gravest first
    states: list[StateResult] = []
    changes: list[ListedChange] = []  # to the manifests
    tasks: list[str] = []
    unrecorded: list[str] = []
    stale: list[str] = []
    refreshed: list[str] = []
    needs_recording: list[str] = []  # stale, and not to be refreshed, since the answer or the tools have changed
    exit: int = 0
    headline: str = ""


class Intent(Struct):
    """What would be sent."""

    live: int
    sandboxed: int
    not_sent: int
    servers: list[str]


class Verifier:
    def __init__(self, project: Project, new: str | None, options: Options) -> None:
        self._project, self._timeout, self._result = project, options.timeout, Verified()
        self._libraries: list[tuple[Task, Library, Fixture]] = []
        for task in chosen_tasks(project, options):
            if project.folders.fixture(task.id).exists():
                sources = find_sources(project, [], task=task.id)
                self._libraries.append((task, open_library(project, sources, task.servers), sources.fixtures[-1]))
            else:
                self._result.unrecorded.append(task.id)
        recorded = {name: manifest for _, library, _ in self._libraries for name, manifest in library.manifests.items()}
        server = choose("recorded server", options.server, recorded, "--server") if new or options.server else None
        launch = launch_from(new, project, server) if new else None
        if new and launch is None:
            raise UsageError(f"{new} is a file, and `verify` needs a server to ask. To compare manifests: drifter diff")
        self._launches = {server: launch} if server and launch else {}
        self._manifests = {
            name: live_manifest(project, name, launch, manifest.capabilities)
            for name, manifest in recorded.items()
            if server in (None, name)
        }
        self._patches: dict[tuple[str, int], Patch] = {}

    def _targets(self, library: Library) -> dict[str, UnderTest]:
        own = [name for name in self._manifests if name in library.manifests]
        return {name: UnderTest(self._patch(library, name), self._launches.get(name)) for name in own}

    def _patch(self, library: Library, server: str) -> Patch:
        old, new = library.manifests[server], self._manifests[server]
        if (server, id(old)) not in self._patches:
            waiting = [tool for tool in old.tools if tool["name"] in library.switched_on[server] - new.by_name().keys()]
            changes = diff_manifests(old, new, library.switched_on[server])
            self._patches[server, id(old)] = Patch(old.tools, changes, new.tools + waiting)
            self._result.changes += [
                finding for finding in map(ListedChange.of, changes) if finding not in self._result.changes
            ]
        return self._patches[server, id(old)]

    def intent(self) -> Intent:
        sandboxed = [server.name for server in self._project.config.servers if server.sandbox]
        found = Intent(0, 0, 0, list(self._manifests))
        for _, library, _ in self._libraries:
            targets = self._targets(library)
            for entry, call in (
                one for recording in distinct(library) for one in planned(library, targets, recording, sandboxed)
            ):
                if not isinstance(call, Call):
                    found.not_sent += entry.call.server in targets
                elif call.server in sandboxed:
                    found.sandboxed += 1
                else:
                    found.live += 1
        return found

    def verify(self, *, refresh: bool = False) -> Verified:
        result, calls = self._result, dict[str, CallResult]()
        with Pool(self._project) as pool, Resender(pool, self._launches, self._timeout) as resender:
            for task, library, fixture in self._libraries:
                if not (targets := self._targets(library)):
                    continue
                result.tasks.append(task.id)
                replayed = resender.resend(library, Judge(record_of(self._project, task, library)).expected, targets)
                _collect(task.id, replayed, calls, result)
                if refresh and task.id in result.stale:
                    self._refresh(task, fixture, replayed)
        order = get_args(Kind.__value__)
        result.calls = sorted(calls.values(), key=lambda call: order.index(call.kind))
        kinds = {call.kind for call in result.calls}
        if result.states or kinds.intersection(BREAKING):
            result.exit = Exit.BEHAVIOR
        elif kinds <= {"not sent"} or "broken before" in kinds:
            result.exit = Exit.INCONCLUSIVE
        return result

    def _refresh(self, task: Task, fixture: Fixture, replayed: list[Replayed]) -> None:
        """Only whole recordings can be renewed, and only while their answers and their tools still hold."""
        is_whole = all(
            resent.now and not resent.difference.breaks for recording in replayed for resent in recording.calls
        )
        covers_all = all(len(recording.calls) == len(recording.recording.entries) for recording in replayed)
        same_tools = all(
            fixture.manifests[name].same_version(self._manifests.get(name, Manifest())) for name in fixture.manifests
        )
        if self._launches or not (is_whole and covers_all and same_tools):
            self._result.needs_recording.append(task.id)
            return
        now = datetime.now(UTC).replace(microsecond=0)
        renewed: list[Recording] = []
        for one in reversed(replayed):
            calls = [replace(call.entry.call, result=call.now.result) for call in one.calls if call.now]
            renewed.append(replace(one.recording.source, calls=calls, answer=one.recording.answer, time=now, world=""))
        new = replace(fixture, recordings=renewed, authored=[])
        added = store.add(self._project.folders, self._project.folders.fixture(task.id), new, anew=True)
        self._result.refreshed.append(str(added.path.relative_to(self._project.folders.root)))


def _collect(task: str, replayed: list[Replayed], calls: dict[str, CallResult], result: Verified) -> None:
    for resent in (one for recording in replayed for one in recording.calls):
        call, difference = resent.entry.call, resent.difference
        key = canonical([call.server, call.name, call.arguments, difference.kind])
        row = calls.setdefault(
            key,
            CallResult(call.server, call.name, call.arguments, difference.kind, difference.names, difference.lines, []),
        )
        if task not in row.tasks:
            row.tasks.append(task)
        if difference.kind in ("added", "changed", "moved") and task not in result.stale:
            result.stale.append(task)
    if faults := next((recording.state_faults for recording in replayed if recording.state_faults), None):
        result.states.append(StateResult(task, faults))
