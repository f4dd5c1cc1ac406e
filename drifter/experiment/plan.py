"""Deciding what an experiment will compare, before anything is spent."""

import os
import shlex
from datetime import UTC, datetime
from itertools import islice

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError, suggest
from drifter.config.locate import find
from drifter.config.model import Assertions, Task
from drifter.config.project import Project
from drifter.config.secrets import scrubber_of
from drifter.evaluate import broad, deep, groups
from drifter.evaluate.result import VERSION, Comparison, Result
from drifter.experiment.harness import check_agent
from drifter.experiment.options import Options, chosen_tasks, rule_of
from drifter.experiment.resume import AgentFiles, fingerprint
from drifter.experiment.setting import Arm, Setting, prepare
from drifter.experiment.upgrade import Upgrade
from drifter.mutate.conflicts import in_few_groups
from drifter.mutate.listing import MOST_LINES, diff_lines
from drifter.mutate.operators import DEFAULT, mutate, operator_names
from drifter.mutate.patch import Patch
from drifter.mutate.subject import Subject

TODAY = "today"


class Plan(Struct):
    project: Project
    options: Options
    settings: list[Setting]
    result: Result
    agent_files: AgentFiles
    upgrade: Upgrade | None = None

    def runs_needed(self) -> tuple[int, int]:
        """For an agent that is steady and unharmed, and at most before any group is split."""
        rule, fewest, most = self.result.rule, 0, 0
        for setting in (setting for setting in self.settings if setting.record.can_run):
            arms = [arm for arm in groups.tops(setting.record) if not arm.unchanged]
            if rule.kind == "broad":
                fewest += len(arms) * rule.repeats
                explained = any(arm.kind != "today" for arm in arms)
                most += (len(arms) + explained) * max(rule.repeats, 2 * broad.tries(rule) - 1)
            elif arms:
                limit = (len(arms) + 1) * rule.most
                has_baseline = setting.judge.needs_a_course(rule) or any(arm.kind == "agent" for arm in arms)
                steady = len(arms) * deep.runs_to_pass(rule) + (rule.least if has_baseline else 0)
                fewest += min(steady, limit) if rule.adaptive else limit
                most += limit
        return fewest, most


def make_plan(project: Project, options: Options) -> Plan:
    rule, remarks = rule_of(project, options)
    operator_names(options.operators)  # a slip here is found before a server is started
    upgrade = Upgrade(project, options) if options.against else None
    coming = upgrade.names if upgrade else frozenset()
    settings = [prepare(project, task, options, coming=coming) for task in chosen_tasks(project, options)]
    for setting in settings:
        _add_arms(project, setting, options)
    if upgrade:
        upgrade.add_arms(settings)
    for setting in settings:
        _describe_arms(project, setting, options)
    units = [(setting, arm) for setting in settings for arm in groups.tops(setting.record)]
    rule = msgspec.structs.replace(rule, comparisons=max(1, len(units)))
    inputs = fingerprint(project, settings, options, rule)
    if options.shard:
        settings = _share(settings, units, *options.shard)
    now = datetime.now(UTC)
    name = f"{now:%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
    result = Result(VERSION, name, inputs, now, rule, [setting.record for setting in settings], remarks=remarks)
    result.shard, result.allow_inconclusive = options.shard, options.allow_inconclusive
    agents = [arm.agent for setting in settings for arm in (setting.baseline, *setting.candidates.values())]
    files = AgentFiles(project.folders.root, list({id(agent): agent for agent in agents}.values()))
    return Plan(project, options, settings, result, files, upgrade)


def _add_arms(project: Project, setting: Setting, options: Options) -> None:
    record, library = setting.record, setting.library
    if options.command == "test":
        record.comparisons.append(Comparison(TODAY, kind="today"))
        record.unrecorded = not (record.references or record.blocked) and record.assertions == Assertions()
        return
    if operators := _operators(setting.task, options):
        subjects = {
            name: Subject(manifest.tools, library.samples(name), name) for name, manifest in library.manifests.items()
        }
        record.comparisons += [_under_operator(name, subjects, options.seed) for name in operators]
        for members in in_few_groups(
            {comparison.name: comparison.changes for comparison in record.comparisons if comparison.applies}
        ):
            groups.join(record, members)
    if options.against_agent:
        other = project.agent(options.against_agent)
        check_agent(other, project.folders.root, list(library.manifests))
        record.comparisons.append(Comparison(f"agent {options.against_agent}", kind="agent"))
        setting.candidates[record.comparisons[-1].name] = Arm(other)


def _operators(task: Task, options: Options) -> list[str]:
    if options.operators or options.against or options.against_agent:
        return operator_names(options.operators)
    return operator_names(task.operators or DEFAULT)


def _under_operator(name: str, subjects: dict[str, Subject], seed: int) -> Comparison:
    comparison = Comparison(name, {server: mutate(name, subject, seed) for server, subject in subjects.items()})
    comparison.applies = False
    for server, subject in subjects.items():
        if felt := list(filter(subject.matters, comparison.changes[server])):
            comparison.applies = True
            lines = diff_lines(subject.tools, Patch(subject.tools, comparison.changes[server]).tools, felt)
            comparison.manifest_diff += islice(lines, MOST_LINES)
    return comparison


def _describe_arms(project: Project, setting: Setting, options: Options) -> None:
    accepted = setting.task.known_failure or {}
    if isinstance(accepted, dict):
        for name in accepted:
            _check_known_failure(setting.task, name)
    for arm in (*setting.record.groups, *setting.record.comparisons):
        arm.command = _command(project, setting.task, options, arm)
        arm.known_failure = accepted if isinstance(accepted, str) else accepted.get(arm.name, "")


def _check_known_failure(task: Task, name: str) -> None:
    if name in (TODAY, "upgrade") or name.startswith("agent "):
        return
    operators = operator_names(["all"])
    if name not in operators:
        advice = suggest(name, [TODAY, "upgrade", *operators])
        raise UsageError(f"`known_failure` of task `{task.id}` names `{name}`, which is no change. {advice}")


def _command(project: Project, task: Task, options: Options, arm: Comparison) -> str:
    """What repeats one comparison. There is none for an agent that was given from Python."""
    if options.agent:
        return ""
    words = ["drifter", options.command, "--task-id", task.id]
    if arm.kind == "operator":
        words += ["--operator", ",".join(arm.members or [arm.name]), "--seed", str(options.seed)]
    redactor = scrubber_of(project).redactor if options.against or options.prompt else None
    given = {
        "--against": arm.kind == "upgrade" and redactor and redactor.command_line(options.against or ""),
        "--against-agent": arm.kind == "agent" and options.against_agent,
        "--config": project.path != find(None) and project.path,
        "--prompt": redactor and redactor.text(options.prompt or ""),
        "--server": options.server,
        "--repeats": options.repeats,
        "--timeout": options.timeout != Options().timeout and f"{options.timeout:g}",
    }
    words += [word for option, value in given.items() if value for word in (option, str(value))]
    flags = {
        "--quick": options.quick,
        "--no-adaptive": not options.adaptive,
        "--interface-only": arm.kind == "upgrade" and options.interface_only,
        "--live-reads": options.live_reads,
    }
    words += [flag for flag, is_set in flags.items() if is_set]
    words += [word for name in options.responses for word in ("--response-fixture", name)]
    if options.fixtures:
        words += ["--fixture", *options.fixtures]
    return shlex.join(words)


def _share(settings: list[Setting], units: list[tuple[Setting, Comparison]], index: int, shards: int) -> list[Setting]:
    """Neighbours stay together, so that few baselines are run twice. A shard may be left with nothing to do."""
    mine = {id(arm) for _, arm in units[(index - 1) * len(units) // shards : index * len(units) // shards]}
    for setting in settings:
        record = setting.record
        record.groups = [group for group in record.groups if id(group) in mine]
        kept = {group.name for group in record.groups}
        record.comparisons = [
            comparison
            for comparison in record.comparisons
            if id(comparison) in mine or comparison.parent in kept or (index == 1 and not comparison.applies)
        ]
    return [setting for setting in settings if setting.record.comparisons]
