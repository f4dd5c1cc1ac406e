"""Telling whether two experiments have the same inputs."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from drifter.config.model import Agent
from drifter.config.project import Project
from drifter.evaluate.harness import AnyAgent
from drifter.evaluate.result import Rule
from drifter.evaluate.setting import Options, Setting

_LARGEST_SOURCE = 16 << 20


def fingerprint(project: Project, settings: list[Setting], options: Options, rule: Rule) -> str:
    """Covers the files that an agent's command names too, so that runs of an edited agent are never resumed."""
    digest = hashlib.sha256(msgspec.json.encode([rule, options.timeout, options.live_reads, project.config.policy]))
    for setting in settings:
        changes = [[one.name, one.changes] for one in setting.record.comparisons]
        digest.update(msgspec.json.encode([setting.task, changes, setting.library.stock.recordings]))
        for arm in (setting.baseline, *setting.candidates.values()):
            digest.update(b"".join(_definition(arm.agent, project.folders.root)))
    return digest.hexdigest()[:16]


def _definition(agent: AnyAgent, root: Path) -> Iterator[bytes]:
    if not isinstance(agent, Agent):
        yield os.urandom(8)  # there is no telling what a function will do
        return
    yield msgspec.json.encode(agent)
    module = agent.function.partition(":")[0].replace(".", "/") + ".py"
    for path in (root / word for word in (*agent.command[1:], *agent.args, module)):
        if os.path.isfile(path) and path.suffix and path.stat().st_size < _LARGEST_SOURCE:
            yield path.read_bytes()
