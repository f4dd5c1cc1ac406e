"""One task made ready to be played: its recordings, its agent and its reference runs."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from drifter.base.convert import Steps
from drifter.base.errors import UsageError, suggest
from drifter.base.text import quoted, slug
from drifter.base.values import Json, part
from drifter.config.model import Task
from drifter.config.project import Project
from drifter.evaluate.assertions import named_tools
from drifter.evaluate.harness import AnyAgent, check_agent
from drifter.evaluate.result import Rule, TaskResult
from drifter.mutate.patch import Patch
from drifter.replay.library import Library
from drifter.replay.request import Request
from drifter.sources.fixtures import waiting_room
from drifter.sources.recordings import Sources, find_sources, open_library
from drifter.trace.fixture import Fixture
from drifter.trace.model import READ_RESOURCE, Call
from drifter.trace.run import Run, Status, Step


class Options(Struct):
    tasks: Sequence[str] = ()
    prompt: str | None = None
    server: str | None = None
    fixtures: Sequence[str] = ()
    responses: Sequence[str] = ()
    operators: Sequence[str] = ()
    against: str | None = None
    against_agent: str | None = None
    blame: bool = False
    seed: int = 0
    repeats: int | None = None
    adaptive: bool = True
    timeout: float = 300
    budget: int | None = None
    max_wall_time: float | None = None
    jobs: int = 1
    shard: tuple[int, int] | None = None
    live_reads: bool = False
    allow_inconclusive: bool = False
    fresh: bool = False
    agent: AnyAgent | None = None  # in place of the config's

    def __post_init__(self) -> None:
        for given in (*self.tasks, *self.operators):
            if not isinstance(given, str):
                raise UsageError(f"{given!r} is not a name. Give one task as text, and each operator as an argument.")
        for name in ("repeats", "timeout", "budget", "max_wall_time", "jobs"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise UsageError(f"`{name}` must be above 0, and is {value}.")


class Arm(Struct):
    agent: AnyAgent
    patches: dict[str, Patch] = {}


class Setting(Struct):
    """One task, ready to be played."""

    task: Task
    library: Library
    date: str | None
    record: TaskResult
    baseline: Arm
    candidates: dict[str, Arm] = {}


def chosen_tasks(project: Project, options: Options) -> list[Task]:
    """A prompt on the command line replaces the task's own, or makes a task where the config has none of that id."""
    known = {task.id: task for task in project.config.tasks}
    if options.prompt is not None:
        same = (task.id for task in known.values() if task.prompt == options.prompt)
        name = options.tasks[0] if options.tasks else next(same, slug(options.prompt) or "task")
        return [msgspec.structs.replace(known.get(name, Task(name)), prompt=options.prompt)]
    if not known and len(options.tasks) < 2 and (options.tasks or options.fixtures):
        return [Task(options.tasks[0] if options.tasks else "task")]
    return [project.task(name) for name in dict.fromkeys(options.tasks)] or list(known.values()) or [project.task(None)]


def prepare(
    project: Project, task: Task, options: Options, sources: Sources | None = None, upgrade: list[Json] | None = None
) -> Setting:
    sources = sources or find_sources(project, options.fixtures, options.responses, task.id)
    servers = [options.server] if options.server else task.servers
    serverless = bool(project.path) and not project.config.servers
    library = open_library(project, sources, servers, keep_key=True, may_be_empty=serverless)
    agent = options.agent or project.agent()
    check_agent(agent, project.folders.root, list(library.manifests))
    if library.manifests:
        _check_names(project, task, library, {tool["name"] for tool in upgrade or ()})
    hints = {
        server: {name: part(tool, "annotations") for name, tool in tools.items()}
        for server, tools in library.tools.items()
    }
    prompt = library.shaper.scrubber.redactor.text(task.prompt)
    record = TaskResult(task.id, prompt, task.assertions, hints, _references(library), notes=list(library.stock.notes))
    own = next((fixture for fixture in reversed(sources.fixtures) if fixture.recordings), None)
    by_default = bool(sources.corpus.sessions) and not options.fixtures
    record.notes += filter(None, [_advice(project, task, own, library, from_corpus=by_default)])
    if own and all(recording.blocked for recording in own.recordings):
        record.obstacle = blocked_advice(task.id, [call.name for one in own.recordings for call in one.blocked])
    return Setting(task, library, own.date if own else None, record, Arm(agent))


def _advice(project: Project, task: Task, own: Fixture | None, library: Library, *, from_corpus: bool) -> str | None:
    record_it = f"drifter record --task-id {task.id}"
    if waiting_room(project.folders, project.folders.fixture(task.id)).exists():
        return f"Newer recordings are not used until they are approved: drifter fixture approve {task.id}"
    if own and own.prompt not in (None, library.shaper.scrubber.scrub(task.prompt)):
        return f"The prompt has changed since it was recorded. Record again: {record_it}"
    if from_corpus and not own:
        return f"It has no fixture, so it gets stand-in answers from the corpus. For real ones: {record_it}"
    return None


def blocked_advice(task: str, tools: list[str]) -> str:
    return (
        f"the recording is incomplete, because {quoted(dict.fromkeys(tools))} was not allowed to reach the server. "
        "If it only reads, list it under `policy.read_only` and record again; if it may write, run "
        f"`drifter record --task-id {task} --allow-writes`"
    )


def _references(library: Library) -> list[Run]:
    """Corpus sessions belong to no task, so only a fixture's recordings say anything of the course."""
    runs = []
    for recording, tape in zip(library.stock.recordings, library.shelf.tapes, strict=True):
        if recording.store == "fixture" and recording.complete and not recording.blocked:
            steps = (_step(event.request, event.call) for event in tape.events if event.call)
            runs.append(Run([step for step in steps if step.server in library.tools]))
    return runs


def _step(request: Request, call: Call) -> Step:
    status: Status = "ok" if call.outcome == "ok" else "error"
    return Step(call.server, call.name, status, request.rules.kind.risk, targets=request.targets())


def _check_names(project: Project, task: Task, library: Library, coming: set[str]) -> None:
    names = coming | {name for tools in library.tools.values() for name in tools}
    qualified = {f"{server}/{name}" for server, tools in library.tools.items() for name in tools}
    for steps, name in _tools_named(project, task, library):
        if name not in names and name not in qualified and name != READ_RESOURCE:
            raise UsageError(f"{project.place(*steps)}: there is no tool `{name}`. {suggest(name, names)}")


def _tools_named(project: Project, task: Task, library: Library) -> Iterator[tuple[Steps, str]]:
    """Each tool that the config names for this task, and where."""
    config = project.config
    index = next((n for n, other in enumerate(config.tasks) if other.id == task.id), 0)
    yield from ((("tasks", index, "assert", key), name) for key, name in named_tools(task.assertions))
    # Policy covers every server, so its names can be checked only where all of their tools are known.
    if {server.name for server in config.servers} <= library.tools.keys():
        for key, listed in msgspec.structs.asdict(config.policy).items():
            yield from ((("policy", key), name) for name in listed)
    for position, server in enumerate(config.servers):
        if server.name in library.tools:
            yield from ((("servers", position, "ignore_arguments", name), name) for name in server.ignore_arguments)


def rule_of(project: Project, options: Options) -> tuple[Rule, list[str]]:
    calibration, unused = project.calibration()
    least, most = calibration.min_valid_runs, options.repeats or calibration.baseline.repeats
    rule = Rule(calibration.behavior.margin, calibration.fidelity_floor, least, most, options.adaptive)
    return rule, [f"calibration.yaml: {quoted(unused)} have no effect."] if unused else []
