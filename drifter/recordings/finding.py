"""Which fixtures and corpus sessions a command should replay."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from drifter.base.errors import choose
from drifter.base.values import Json
from drifter.config.project import Project
from drifter.corpus.files import Corpus, read_corpus
from drifter.fixture.model import Fixture
from drifter.fixture.reading import read_fixture
from drifter.fixture.store import every_fixture

_FIXTURES = (".yaml", ".yml")


class Sources(Struct):
    fixtures: list[Fixture]
    corpus: Corpus
    task: str | None = None

    @property
    def servers(self) -> list[str]:
        return list(
            dict.fromkeys([*(name for fixture in self.fixtures for name in fixture.servers), *self.corpus.servers])
        )


def find_sources(project: Project, given: Sequence[str], extra: Sequence[str] = (), task: str | None = None) -> Sources:
    """The files that were named and the task's own fixture. The corpus is used where those hold no recording."""
    paths = [Path(name) for name in given]
    files = [Path(name) for name in extra] + [path for path in paths if path.suffix.lower() in _FIXTURES]
    for folder in filter(Path.is_dir, paths):
        files += [folder / name for name in sorted(os.listdir(folder)) if name.endswith(_FIXTURES)]
    if task and project.folders.fixture(task).exists():
        files.append(project.folders.fixture(task))
    distinct = {path.resolve(): path for path in files}.values()
    fixtures = [read_fixture(path) for path in distinct]
    folders = [path for path in paths if path.suffix.lower() not in _FIXTURES]
    if not given and not any(fixture.recordings for fixture in fixtures) and project.folders.runs.is_dir():
        folders = [project.folders.runs]
    return Sources(fixtures, read_corpus(folders), task)


def sources_to_serve(
    project: Project, given: Sequence[str], extra: Sequence[str], task: str | None, *, corpus_first: bool = False
) -> Sources:
    """Outside an experiment: what was named, or else the only fixture, or else the corpus."""
    fixtures = [Path(name).stem for name in every_fixture(project)]
    has_corpus = any(project.folders.runs.glob("*.jsonl"))
    if task is not None:
        choose("recorded task", task, fixtures, "--task-id")
    elif fixtures and not (given or extra or (has_corpus and corpus_first)):
        task = choose("recorded task", None, fixtures, "--task-id")
    return find_sources(project, given, extra, task)


def recorded_capabilities(sources: Sources, server: str | None) -> Json:
    """Those of the client that the recordings were made with. A server must be asked for its tools with the same."""
    manifests = [(name, manifest) for fixture in sources.fixtures for name, manifest in fixture.manifests.items()]
    manifests += [
        (session.header.server, session.manifests[-1][1])
        for session in sources.corpus.sessions[::-1]
        if session.manifests
    ]
    return next((manifest.capabilities for name, manifest in manifests if server in (None, name)), {})
