"""Deciding what an experiment will compare, before anything is spent."""

import hashlib
import os
import shlex
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError, choose
from drifter.base.values import Json
from drifter.config.model import Agent, Task
from drifter.config.project import Project
from drifter.evaluate.harness import check_agent
from drifter.evaluate.result import VERSION, Comparison, Result, Rule
from drifter.evaluate.setting import Arm, Options, Setting, chosen_tasks, prepare, rule_of
from drifter.mutate.diff import diff
from drifter.mutate.listing import diff_lines
from drifter.mutate.operators import DEFAULT, mutate, operator_names
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject
from drifter.sources.manifests import tools_from
from drifter.trace.validate import Validator

_MOST_DIFF_LINES = 400


class Plan(Struct):
    project: Project
    options: Options
    settings: list[Setting]
    result: Result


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
