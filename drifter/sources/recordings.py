"""Finding the recordings that a command should replay, and opening them as a library."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError, choose, suggest
from drifter.base.text import quoted, record_command
from drifter.base.values import Json
from drifter.config.launch import Launch, launch_of
from drifter.config.project import Project
from drifter.fixture.model import Fixture
from drifter.fixture.reading import read_fixture
from drifter.privacy.known import secrets_given
from drifter.privacy.redactor import Redactor
from drifter.replay.gather import Gathered, gather
from drifter.replay.library import Library, Overrides
from drifter.sources.fixtures import is_hidden
from drifter.trace.corpus import Corpus, read_corpus
from drifter.trace.digest import load_key
from drifter.trace.normalise import Scrubber
from drifter.trace.risk import Classifier
from drifter.trace.schema import Parameter, input_schema
from drifter.trace.shape import Shaper

_FIXTURES = (".yaml", ".yml")


def classifier_of(project: Project) -> Classifier:
    return Classifier(**msgspec.structs.asdict(project.config.policy))


def scrubber_of(project: Project, also: Launch | None = None) -> Scrubber:
    """It knows the secrets that the config's servers are given, and those of one more."""
    secrets = secrets_given(os.environ)
    if also:
        secrets |= secrets_given(also.settings, also.command)
    for server in project.config.servers:
        try:
            launch = launch_of(msgspec.to_builtins(server), project.folders.root)
            secrets |= secrets_given(launch.settings, launch.command)
        except UsageError:  # a variable that is not set holds no secret, and replay does not need it
            secrets |= secrets_given({name: value or "" for name, value in (server.env | server.headers).items()})
    return Scrubber(str(project.folders.root), Redactor(secrets, project.rules))


class Sources(Struct):
    fixtures: list[Fixture]
    corpus: Corpus
    task: str | None = None

    @property
    def servers(self) -> list[str]:
        return list(dict.fromkeys([*(name for one in self.fixtures for name in one.servers), *self.corpus.servers]))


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


def every_fixture(project: Project) -> list[str]:
    return [str(path) for path in sorted(project.folders.fixtures.glob("*.yaml"))]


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


def open_library(
    project: Project,
    sources: Sources,
    servers: Sequence[str] = (),
    *,
    keep_key: bool = False,
    may_be_empty: bool = False,
) -> Library:
    """With `servers`, only those. With `keep_key`, tokens stay comparable after this process has ended."""
    for name in servers:
        if name not in sources.servers and sources.servers:
            raise UsageError(f"Nothing is recorded for server `{name}`. {suggest(name, sources.servers)}")
    if not sources.servers and not may_be_empty:
        raise UsageError(" ".join([*sources.corpus.problems[:3], _nothing_to_replay(project, sources.task)]))
    wanted = set(servers or sources.servers)
    key = load_key(project.folders.store, create=keep_key)
    sessions = [session for session in sources.corpus.sessions if session.header.server in wanted]
    gathered = gather([_only(fixture, wanted) for fixture in sources.fixtures], sessions, key.id)
    gathered.notes += sources.corpus.problems
    if lost := wanted - gathered.manifests.keys():
        raise UsageError(f"No usable recording is left for {quoted(sorted(lost))}. {' '.join(gathered.notes)}")
    _check_authored(gathered)
    return Library(gathered, Shaper(key, scrubber_of(project)), overrides_of(project))


def library_of(project: Project, fixture: Fixture) -> Library:
    return open_library(project, Sources([fixture], Corpus()))


def recorded_capabilities(sources: Sources, server: str | None) -> Json:
    """Those of the client that the recordings were made with. A server must be asked for its tools with the same."""
    manifests = [(name, one) for fixture in sources.fixtures for name, one in fixture.manifests.items()]
    manifests += [(one.header.server, one.manifests[-1][1]) for one in sources.corpus.sessions[::-1] if one.manifests]
    return next((manifest.capabilities for name, manifest in manifests if server in (None, name)), {})


def overrides_of(project: Project) -> Overrides:
    servers = project.config.servers
    ignored = {server.name: server.ignore_arguments for server in servers}
    return Overrides(classifier_of(project), ignored, {server.name: server.roles for server in servers})


def _check_authored(gathered: Gathered) -> None:
    """An answer that no valid call can reach is a slip, most often a missing pair of quotes."""
    tools = {server: manifest.by_name() for server, manifest in gathered.manifests.items()}
    for call in gathered.authored.calls if gathered.authored else ():
        about = f"A hand-written response is for `{call.name}`"
        if (tool := tools[call.server].get(call.name)) is None:
            raise UsageError(f"{about}, which is not a tool. {suggest(call.name, tools[call.server])}")
        for name, parameter in Parameter.of(input_schema(tool)).children.items() if call.outcome == "ok" else ():
            if parameter.types == {"string"} and isinstance(value := call.arguments.get(name), int | float):
                raise UsageError(f"{about}, whose `{name}` is text. Put {json.dumps(value)} in quotes.")


def _nothing_to_replay(project: Project, task: str | None) -> str:
    if task is None:
        return "There is nothing to replay yet. Record something with `drifter record` or `drifter observe`."
    if is_hidden(project.folders.fixture(task)):
        return (
            f"The fixture of task `{task}` was never approved, so git left it out. Where it was recorded, run "
            f"`drifter fixture approve {task}` and commit it."
        )
    return f"There is nothing to replay yet for task `{task}`. Record it: {record_command(task)}"


def _only(fixture: Fixture, servers: set[str]) -> Fixture:
    """Other servers' calls stay in the recordings, since their writes may bear on this one's answers."""
    if not servers.intersection(fixture.servers):
        return Fixture()
    manifests = {name: manifest for name, manifest in fixture.manifests.items() if name in servers}
    authored = [call for call in fixture.authored if call.server in servers]
    return msgspec.structs.replace(fixture, manifests=manifests, authored=authored)
