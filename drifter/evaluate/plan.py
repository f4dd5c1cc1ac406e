"""Deciding what an experiment will compare, before anything is spent."""

import os
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError, choose
from drifter.base.values import Json, part
from drifter.config.locate import find
from drifter.config.model import Task
from drifter.config.project import Project
from drifter.evaluate.fingerprint import fingerprint
from drifter.evaluate.harness import check_agent
from drifter.evaluate.judge import runs_to_pass
from drifter.evaluate.result import VERSION, Comparison, Result
from drifter.evaluate.setting import Arm, Options, Setting, chosen_tasks, prepare, rule_of
from drifter.evaluate.upgrade import upgrade_to
from drifter.mutate.listing import diff_lines
from drifter.mutate.operators import DEFAULT, mutate, operator_names
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject
from drifter.sources.manifests import tools_from

_MOST_DIFF_LINES = 400


class Plan(Struct):
    project: Project
    options: Options
    settings: list[Setting]
    result: Result

    def runs_needed(self) -> tuple[int, int]:
        """For an agent that is steady and unharmed, and at most."""
        rule, tasks = self.result.rule, (task for task in self.result.tasks if not task.obstacle)
        sizes = [size for task in tasks if (size := sum(one.applies for one in task.comparisons))]
        most = sum((size + 1) * rule.most for size in sizes)
        fewest = sum(rule.least + size * runs_to_pass(rule) for size in sizes) if rule.adaptive else most
        return min(fewest, most), most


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
    inputs = fingerprint(project, settings, options, rule)
    if options.shard:
        settings = _share(settings, units, *options.shard)
    now = datetime.now(UTC)
    name = f"{now:%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
    result = Result(VERSION, name, inputs, now, rule, [setting.record for setting in settings])
    result.shard, result.allow_inconclusive, result.notes = options.shard, options.allow_inconclusive, notes
    return Plan(project, options, settings, result)


def _add_comparisons(
    project: Project, setting: Setting, options: Options, operators: list[str], upgrade: tuple[str, list[Json]] | None
) -> None:
    library, agent, record = setting.library, setting.baseline.agent, setting.record
    subjects = {server: Subject(one.tools, library.samples(server)) for server, one in library.manifests.items()}

    def add(name: str, arm: Arm, *flags: str) -> Comparison:
        comparison = Comparison(name, {server: patch.changes for server, patch in arm.patches.items()})
        for server, patch in arm.patches.items():
            felt = list(filter(subjects[server].matters, patch.changes))
            comparison.manifest_diff += islice(diff_lines(subjects[server].tools, patch.tools, felt), _MOST_DIFF_LINES)
        comparison.command = _command(project, setting.task, options, flags)
        record.comparisons.append(comparison)
        setting.candidates[name] = arm
        return comparison

    for name in operators:
        patches = {server: Patch(one.tools, mutate(name, one, options.seed)) for server, one in subjects.items()}
        applies = any(subjects[server].matters(change) for server in patches for change in patches[server].changes)
        add(name, Arm(agent, patches), "--operator", name, "--seed", str(options.seed)).applies = applies
    if upgrade and upgrade[0] in subjects:
        server, tools = upgrade
        patch, notes, untestable = upgrade_to(tools, subjects[server])
        added = (change for change in patch.changes if change.kind == "tool_added")
        record.hints[server] |= {change.tool: part(change.value, "annotations") for change in added}
        record.notes += notes
        add("upgrade", Arm(agent, {server: patch}), "--against", options.against or "").untestable = untestable
    if options.against_agent:
        other = project.agent(options.against_agent)
        check_agent(other, project.folders.root, list(subjects))
        add(f"agent {options.against_agent}", Arm(other), "--against-agent", options.against_agent)


def _command(project: Project, task: Task, options: Options, flags: Sequence[str]) -> str:
    """What repeats one comparison. There is none for an agent that was given from Python."""
    if options.agent:
        return ""
    words = ["drifter", "run", "--task-id", task.id, *flags]
    words += ["--config", str(project.path)] if project.path and project.path != find(None) else []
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
