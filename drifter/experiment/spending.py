"""What an agent's latest runs of a task cost, which is the best guide to what the next ones will."""

import contextlib
import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from drifter.base.files import private_folder, write_atomically
from drifter.config.locate import Folders
from drifter.config.model import Agent
from drifter.experiment.harness import AnyAgent
from drifter.trace.run import Run


def remember(folders: Folders, task: str, agent: AnyAgent, runs: Sequence[Run]) -> None:
    if spent := [Run(seconds=run.seconds, usage=run.usage) for run in runs if run.is_evidence]:
        private_folder(folders.store)
        write_atomically(_path(folders, task, agent), msgspec.json.encode(spent))


def recall(folders: Folders, task: str, agent: AnyAgent) -> list[Run]:
    with contextlib.suppress(OSError, ValueError):
        return msgspec.json.decode(_path(folders, task, agent).read_bytes(), type=list[Run])
    return []


def _path(folders: Folders, task: str, agent: AnyAgent) -> Path:
    name = agent if isinstance(agent, Agent) else getattr(agent, "__qualname__", "")
    return folders.store / "costs" / f"{hashlib.sha256(msgspec.json.encode([task, name])).hexdigest()[:16]}.json"
