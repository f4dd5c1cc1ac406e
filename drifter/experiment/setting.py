"""One task made ready to be played: its recordings, its agent and its expectation."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from drifter.base.convert import Steps
from drifter.base.errors import UsageError, suggest
from drifter.base.values import part
from drifter.config.launch import Launch
from drifter.config.model import Assertions, CallPattern, Sandbox, Task
from drifter.config.project import Project
from drifter.evaluate.decide import Judge
from drifter.evaluate.result import Comparison, Remark, TaskResult
from drifter.experiment.grading import check_graders
from drifter.experiment.harness import AnyAgent, check_agent
from drifter.experiment.options import Options
from drifter.experiment.references import references_of
from drifter.fixture.model import Fixture
from drifter.fixture.store import waiting_room
from drifter.mutate.patch import Patch
from drifter.privacy import marks
from drifter.recordings.finding import Sources, find_sources
from drifter.recordings.opening import open_library
from drifter.replay.library import Library
from drifter.replay.recorded import NewResults
from drifter.schema.validate import skipped_keywords
from drifter.trace.model import READ_RESOURCE
from drifter.trace.normalise import Scrubber


class Arm(Struct):
    agent: AnyAgent
    patches: dict[str, Patch] = {}
    new_results: NewResults = {}
    upgraded: dict[str, Launch | None] = {}  # new servers for the sandbox; None for one that cannot be started


class Setting(Struct):
    task: Task
    library: Library
    fixture: Fixture | None  # the task's own
    record: TaskResult
    judge: Judge
    baseline: Arm
    candidates: dict[str, Arm] = {}

    def arm(self, comparison: Comparison | None) -> Arm:
        if comparison is None:
            return self.baseline
        if comparison.name not in self.candidates:
            changes, manifests = self.record.changes_of(comparison), self.library.manifests
            patches = {server: Patch(manifests[server].tools, own) for server, own in changes.items()}
            self.candidates[comparison.name] = Arm(self.baseline.agent, patches)
        return self.candidates[comparison.name]


def prepare(
    project: Project, task: Task, options: Options, sources: Sources | None = None, coming: frozenset[str] = frozenset()
) -> Setting:
    """`coming` are the names of tools that an upgrade brings, which the config may use already."""
    sources = sources or find_sources(project, options.fixtures, options.responses, task.id)
    servers = [options.server] if options.server else task.servers
    serverless = bool(project.path) and not project.config.servers
    library = open_library(project, sources, servers, keep_key=True, may_be_empty=serverless)
    agent = options.agent or project.agent()
    check_agent(agent, project.folders.root, list(library.manifests))
    check_graders(project, task)
    if library.manifests:
        check_names(project, task, library, coming)
    own = next((fixture for fixture in reversed(sources.fixtures) if fixture.recordings), None)
    record = record_of(project, task, library)
    record.remarks = list(_remarks(project, task, own, library, bool(sources.corpus.sessions) and not options.fixtures))
    if own and all(recording.blocked for recording in own.recordings):
        record.blocked = list(dict.fromkeys(call.name for recording in own.recordings for call in recording.blocked))
    return Setting(task, library, own, record, Judge(record), Arm(agent))


def record_of(project: Project, task: Task, library: Library) -> TaskResult:
    """The task as a result holds it, before any run."""
    scrubber = library.shaper.scrubber
    prompt = scrubber.scrub_request("\n".join([task.prompt, *task.turns]))
    if marks.stands_for(library.prompts, prompt):  # the recording showed more of it to be secret
        prompt = library.prompts
    record = TaskResult(task.id, prompt, as_stored(task.assertions, scrubber), corrections=task.expect)
    for server, tools in library.tools.items():
        record.hints[server] = {name: part(tool, "annotations") for name, tool in tools.items()}
    record.references, record.notes = references_of(library, prompt), list(library.notes)
    own = [server for server in project.config.servers if server.name in library.manifests]
    record.sandboxed = [server.name for server in own if server.sandbox]
    record.in_folder = [server.name for server in own if isinstance(server.sandbox, Sandbox)]
    return record


def as_stored(assertions: Assertions, scrubber: Scrubber) -> Assertions:
    """A run's arguments are kept redacted, so those that they are compared with must be too."""

    def scrubbed(patterns: list[CallPattern | str]) -> list[CallPattern | str]:
        return [
            pattern
            if isinstance(pattern, str)
            else replace(pattern, arguments=scrubber.scrub_request(pattern.arguments))
            for pattern in patterns
        ]

    return replace(assertions, calls=scrubbed(assertions.calls), never_calls=scrubbed(assertions.never_calls))


def _remarks(
    project: Project, task: Task, own: Fixture | None, library: Library, from_corpus: bool
) -> Iterator[Remark]:
    asked = library.shaper.scrubber.scrub_request("\n".join([task.prompt, *task.turns]))
    recorded = "\n".join([own.prompt or "", *own.turns]) if own and own.prompt is not None else asked
    if waiting_room(project.folders, project.folders.fixture(task.id)).exists():
        yield Remark("waiting")
    elif recorded != asked and not marks.stands_for(recorded, asked):
        yield Remark("prompt changed")
    elif own and all(recording.time is None for recording in own.recordings):
        yield Remark("no answers")
    elif from_corpus and not own:
        yield Remark("stand-ins")
    if library.superseded:
        yield Remark("superseded", number=library.superseded)
    for server, calls in library.calls.items():
        used = [library.tools[server].get(name) for name in dict.fromkeys(call.name for call in calls)]
        if skipped := skipped_keywords(filter(None, used)):
            yield Remark("unchecked", tuple(skipped))


def check_names(project: Project, task: Task, library: Library, coming: frozenset[str] = frozenset()) -> None:
    names = coming | {name for tools in library.tools.values() for name in tools}
    qualified = {f"{server}/{name}" for server, tools in library.tools.items() for name in tools}
    for steps, name in _tools_named(project, task, library):
        if name not in names and name not in qualified and name != READ_RESOURCE:
            raise UsageError(f"{project.place(*steps)}: there is no tool `{name}`. {suggest(name, names)}")


def _tools_named(project: Project, task: Task, library: Library) -> Iterator[tuple[Steps, str]]:
    """Each tool that the config names for this task, and where."""
    config = project.config
    index = next((n for n, other in enumerate(config.tasks) if other.id == task.id), 0)
    for key, name in task.assertions.named_tools():
        yield ("tasks", index, "assert", key), name
    # Policy covers every server, so its names can be checked only where all of their tools are known.
    if {server.name for server in config.servers} <= library.tools.keys():
        for key, listed in msgspec.structs.asdict(config.policy).items():
            yield from ((("policy", key), name) for name in listed)
    for position, server in enumerate(config.servers):
        if server.name in library.tools:
            yield from ((("servers", position, "ignore_arguments", name), name) for name in server.ignore_arguments)
            yield from ((("servers", position, "roles", name), name) for name in server.roles)
