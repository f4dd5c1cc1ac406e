"""Deciding what an experiment will compare, before anything is spent."""

import hashlib
import os
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError, choose, suggest
from drifter.base.text import quoted, slug
from drifter.config.model import Agent, Task
from drifter.config.project import Project
from drifter.evaluate.assertions import named_tools
from drifter.evaluate.harness import AnyAgent, check_agent
from drifter.evaluate.manifests import diff_lines, tools_from
from drifter.evaluate.result import VERSION, Comparison, Result, Rule, TaskResult
from drifter.evaluate.sources import Sources, find_sources, open_library
from drifter.mutate.diff import diff
from drifter.mutate.operators import DEFAULT, mutate, operator_names
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject
from drifter.replay.library import Library
from drifter.trace.model import Json
from drifter.trace.run import Run, Step
from drifter.trace.schema import Validator

_MOST_DIFF_LINES = 400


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


class Plan(Struct):
    project: Project
    options: Options
    settings: list[Setting]
    result: Result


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
        server: {name: tool.get("annotations") or {} for name, tool in tools.items()}
        for server, tools in library.tools.items()
    }
    prompt = library.shaper.scrubber.redactor.text(task.prompt)
    record = TaskResult(task.id, prompt, task.assertions, hints, _references(library), notes=list(library.stock.notes))
    own = next((fixture for fixture in reversed(sources.fixtures) if fixture.recordings), None)
    if own and own.prompt not in (None, library.shaper.scrubber.scrub(task.prompt)):
        record.notes.append(
            f"The prompt has changed since it was recorded. Record again: drifter record --task-id {task.id}"
        )
    if own and all(recording.blocked for recording in own.recordings):
        record.obstacle = blocked_advice(task.id, [call.name for one in own.recordings for call in one.blocked])
    return Setting(task, library, own.date if own else None, record, Arm(agent))


def blocked_advice(task: str, tools: list[str]) -> str:
    return (
        f"the recording is incomplete, because {quoted(dict.fromkeys(tools))} was not allowed to reach the server. "
        "If it only reads, list it under `policy.read_only` and record again; if it may write, run "
        f"`drifter record --task-id {task} --allow-writes`"
    )


def _references(library: Library) -> list[Run]:
    """Corpus sessions belong to no task, so only a fixture's recordings say anything of the course."""
    tapes = [tape for tape in library.shelf.tapes if tape.store == "fixture"]
    whole = [
        recording.complete and not recording.blocked
        for recording in library.stock.recordings
        if recording.store == "fixture"
    ]
    runs = []
    for tape in (tape for tape, keep in zip(tapes, whole, strict=True) if keep):
        events = [
            (event.request, event.call) for event in tape.events if event.call and event.call.server in library.tools
        ]
        steps = [
            Step(
                call.server,
                call.name,
                "ok" if call.outcome == "ok" else "error",
                one.rules.kind.risk,
                targets=one.targets(),
            )
            for one, call in events
        ]
        runs.append(Run(steps))
    return runs


def _check_names(project: Project, task: Task, library: Library, coming: set[str]) -> None:
    names = coming | {name for tools in library.tools.values() for name in tools}
    known = (
        names | {f"{server}/{name}" for server, tools in library.tools.items() for name in tools} | {"resources/read"}
    )
    index = next((n for n, other in enumerate(project.config.tasks) if other.id == task.id), 0)
    wanted: list[tuple[tuple[str | int, ...], str]] = [
        (("tasks", index, "assert", key), name) for key, name in named_tools(task.assertions)
    ]
    # Policy covers every server, so its names can be checked only where all of their tools are known.
    if {server.name for server in project.config.servers} <= library.tools.keys():
        wanted += [
            (("policy", key), name)
            for key, listed in msgspec.structs.asdict(project.config.policy).items()
            for name in listed
        ]
    for position, server in enumerate(project.config.servers):
        ignored = server.ignore_arguments if server.name in library.tools else ()
        wanted += [(("servers", position, "ignore_arguments", name), name) for name in ignored]
    for steps, name in wanted:
        if name not in known:
            raise UsageError(f"{project.place(*steps)}: there is no tool `{name}`. {suggest(name, names)}")


def rule_of(project: Project, options: Options) -> tuple[Rule, list[str]]:
    calibration, unused = project.calibration()
    most = options.repeats or calibration.baseline.repeats
    rule = Rule(
        calibration.behavior.margin, calibration.fidelity_floor, calibration.min_valid_runs, most, options.adaptive
    )
    return rule, [f"calibration.yaml: {quoted(unused)} have no effect."] if unused else []


def make_plan(project: Project, options: Options) -> Plan:
    operators = operator_names(options.operators or (() if options.against or options.against_agent else DEFAULT))
    rule, notes = rule_of(project, options)
    tools = tools_from(options.against, project, options.server) if options.against else None
    settings = [prepare(project, task, options, upgrade=tools) for task in chosen_tasks(project, options)]
    servers = dict.fromkeys(name for setting in settings for name in setting.library.manifests)
    upgrade = None if tools is None else (choose("server", options.server, servers, "--server"), tools)
    for setting in settings:
        _add_comparisons(project, setting, options, operators, upgrade)
    units = [(setting, one) for setting in settings for one in setting.record.comparisons if one.applies]
    rule = msgspec.structs.replace(rule, comparisons=max(1, len(units)))
    fingerprint = _fingerprint(project, settings, options, rule)
    if options.shard:
        settings = _share(settings, units, *options.shard)
    now = datetime.now(UTC)
    result = Result(
        VERSION, f"{now:%Y%m%d-%H%M%S}-{os.urandom(2).hex()}", fingerprint, now, rule, [s.record for s in settings]
    )
    result.shard, result.allow_inconclusive, result.notes = options.shard, options.allow_inconclusive, notes
    return Plan(project, options, settings, result)


def _add_comparisons(
    project: Project, setting: Setting, options: Options, operators: list[str], upgrade: tuple[str, list[Json]] | None
) -> None:
    library, agent = setting.library, setting.baseline.agent
    subjects = {
        server: Subject(manifest.tools, library.samples(server)) for server, manifest in library.manifests.items()
    }

    def add(name: str, arm: Arm, flags: list[str], *, applies: bool) -> None:
        changes = {server: patch.changes for server, patch in arm.patches.items()}
        lines = [
            line
            for server, patch in arm.patches.items()
            for line in diff_lines(
                subjects[server].tools, patch.tools, [c for c in patch.changes if subjects[server].matters(c)]
            )
        ]
        command = _command(setting.task, options, flags)
        setting.record.comparisons.append(Comparison(name, changes, lines[:_MOST_DIFF_LINES], applies, command))
        setting.candidates[name] = arm

    for name in operators:
        patches = {server: Patch(one.tools, mutate(name, one, options.seed)) for server, one in subjects.items()}
        applies = any(subjects[server].matters(change) for server in patches for change in patches[server].changes)
        add(name, Arm(agent, patches), ["--operator", name, "--seed", str(options.seed)], applies=applies)
    if upgrade and upgrade[0] in subjects:
        server, tools = upgrade
        patch = Patch(subjects[server].tools, diff(subjects[server].tools, tools), tools)
        added = {
            change.tool: change.value.get("annotations") or {}
            for change in patch.changes
            if change.kind == "tool_added"
        }
        setting.record.hints[server] |= added
        setting.record.notes += _unmappable(patch, subjects[server])
        add("upgrade", Arm(agent, {server: patch}), ["--against", options.against or ""], applies=True)
    if options.against_agent:
        other = project.agent(options.against_agent)
        check_agent(other, project.folders.root, list(subjects))
        add(f"agent {options.against_agent}", Arm(other), ["--against-agent", options.against_agent], applies=True)


def _unmappable(patch: Patch, subject: Subject) -> list[str]:
    """Changes after which a recorded call cannot be made at all, so that a failure may be the recording's."""
    found = []
    for change in patch.changes:
        lost = subject.touched(change) if change.kind in ("tool_removed", "parameter_removed") else 0
        if change.kind in ("required_added", "narrowed"):
            calls = [patch.forward(call.name, call.arguments) for call in subject.by_tool.get(change.tool, ())]
            checks = (
                (patch.schemas(name, change.tool)[0], arguments) for name, arguments in calls if name in patch.served
            )
            lost = sum(
                any("".join(change.at[-1:]) in v.message for v in Validator.of(s).violations(a)) for s, a in checks
            )
        if lost:
            found.append(f"Cannot be mapped: {change}, and that bears on {lost} of the recorded calls.")
    return found


def _command(task: Task, options: Options, flags: list[str]) -> str:
    words = ["drifter", "run", "--task-id", task.id, *flags]
    words += ["--prompt", options.prompt] if options.prompt else []
    words += ["--server", options.server] if options.server else []
    words += [word for name in options.responses for word in ("--response-fixture", name)]
    words += ["--live-reads"] if options.live_reads else []
    return shlex.join(words + (["--fixture", *options.fixtures] if options.fixtures else []))


def _share(settings: list[Setting], units: list[tuple[Setting, Comparison]], index: int, shards: int) -> list[Setting]:
    """Neighbours stay together, so that few baselines are run twice."""
    if shards > len(units):
        raise UsageError(f"There are only {len(units)} comparisons to share out. Use at most that many shards.")
    mine = {id(one) for _, one in units[(index - 1) * len(units) // shards : index * len(units) // shards]}
    for setting in settings:
        kept = setting.record.comparisons
        setting.record.comparisons = [one for one in kept if id(one) in mine or (index == 1 and not one.applies)]
    return [setting for setting in settings if setting.record.comparisons]


def _fingerprint(project: Project, settings: list[Setting], options: Options, rule: Rule) -> str:
    """Covers the files that an agent's command names too, so that runs of an edited agent are never resumed."""
    digest = hashlib.sha256(msgspec.json.encode([rule, options.timeout, options.live_reads, project.config.policy]))
    for setting in settings:
        changes = [[one.name, one.changes] for one in setting.record.comparisons]
        digest.update(msgspec.json.encode([setting.task, changes, setting.library.stock.recordings]))
        for agent in (arm.agent for arm in (setting.baseline, *setting.candidates.values())):
            digest.update(msgspec.json.encode(agent) if isinstance(agent, Agent) else os.urandom(8))
            module = agent.function.partition(":")[0].replace(".", "/") + ".py" if isinstance(agent, Agent) else ""
            for word in (*agent.command[1:], *agent.args, module) if isinstance(agent, Agent) else ():
                if (
                    os.path.isfile(path := project.folders.root / word)
                    and path.suffix
                    and path.stat().st_size < 1 << 24
                ):
                    digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
