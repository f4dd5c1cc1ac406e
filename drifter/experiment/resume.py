"""Telling whether an interrupted experiment's runs still hold: the same inputs, and the same agent.

An agent is more than its command: it may read any file in the project. So after the first run, the size and date of
each file are noted. Those that this run itself wrote are the agent's output, and any other change rules out resuming.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from drifter.config.model import Agent
from drifter.config.project import Project
from drifter.evaluate.result import StoppingRule
from drifter.experiment.harness import AnyAgent
from drifter.experiment.options import Options
from drifter.experiment.setting import Setting

MOST_FILES = 20_000  # a project with more is never resumed
_NOT_THE_AGENTS = {".git", ".drifter", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
type Stamps = dict[str, tuple[int, int]]


class Snapshot(Struct):
    stamps: Stamps
    outputs: list[str]
    environment: str  # a digest of the agents' variables and arguments, filled in


def fingerprint(project: Project, settings: list[Setting], options: Options, rule: StoppingRule) -> str:
    """Equal for the shards of one experiment, on whichever machines they run."""
    config = project.config
    digest = hashlib.sha256(msgspec.json.encode([rule, options.timeout, options.live_reads, config.policy]))
    digest.update(msgspec.json.encode([config.servers, config.agents]))
    for setting in settings:
        changes = [[comparison.name, comparison.changes] for comparison in setting.record.comparisons]
        digest.update(msgspec.json.encode([setting.task, changes, setting.library.recordings]))
        agent = setting.baseline.agent
        # There is no telling what a function that was passed from Python will do.
        digest.update(msgspec.json.encode(agent) if isinstance(agent, Agent) else os.urandom(8))
    return digest.hexdigest()[:16]


class AgentFiles:
    def __init__(self, root: Path, agents: list[AnyAgent]) -> None:
        self._root, self._agents = root, [agent for agent in agents if isinstance(agent, Agent)]

    def snapshot(self, since: float) -> Snapshot | None:
        """`since` is when the first run started, in seconds."""
        if (stamps := self._stamps()) is None:
            return None
        outputs = [name for name, (_, modified) in stamps.items() if modified >= since * 1e9]
        return Snapshot(stamps, [name for name in outputs if name not in self._named()], self._environment())

    def are_as_in(self, snapshot: Snapshot) -> bool:
        if (stamps := self._stamps()) is None or self._environment() != snapshot.environment:
            return False
        changed = (name for name in stamps | snapshot.stamps if stamps.get(name) != snapshot.stamps.get(name))
        return set(changed) <= set(snapshot.outputs)

    def _environment(self) -> str:
        given = [os.path.expandvars(str([agent.env, agent.args])) for agent in self._agents]
        return hashlib.sha256(msgspec.json.encode(given)).hexdigest()[:16]

    def _named(self) -> set[str]:
        """The programs and files in the agents' commands, which may lie outside the project."""
        words = [word for agent in self._agents for word in (*agent.command, *agent.args)]
        programs = [shutil.which(agent.command[0]) for agent in self._agents if agent.command]
        paths = [os.path.abspath(self._root / word) for word in (*words, *filter(None, programs))]
        return {path for path in paths if os.path.isfile(path)}

    def _stamps(self) -> Stamps | None:
        paths = list(islice(_files(str(self._root)), MOST_FILES + 1))
        if len(paths) > MOST_FILES:
            return None
        stamps = {}
        for path in {*paths, *self._named()}:
            try:
                info = os.stat(path)
            except OSError:
                continue
            if info.st_size:  # an empty file is a marker, or a report that the shell has just opened
                stamps[path] = info.st_size, info.st_mtime_ns
        return stamps


def _files(root: str) -> Iterator[str]:
    """Of installed packages only the folder counts, whose date changes with an upgrade."""
    for folder, inner, names in os.walk(root):
        if os.path.basename(folder) in ("node_modules", "site-packages"):
            inner.clear()
            yield folder
            continue
        inner[:] = [name for name in inner if name not in _NOT_THE_AGENTS]
        yield from (os.path.join(folder, name) for name in names)
