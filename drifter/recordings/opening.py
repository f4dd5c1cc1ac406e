"""Opening recordings as a library, under the project's own policy and secrets."""

import json
from collections.abc import Sequence

import msgspec

from drifter.base.errors import UsageError, suggest
from drifter.base.text import quoted, record_command
from drifter.classify.risk import Classifier
from drifter.config.project import Project
from drifter.config.secrets import scrubber_of
from drifter.corpus.files import Corpus
from drifter.corpus.shape import Shaper
from drifter.corpus.tokens import load_key
from drifter.fixture.model import Fixture
from drifter.fixture.store import is_hidden
from drifter.recordings.finding import Sources
from drifter.replay.gather import Gathered, gather
from drifter.replay.library import Library, Overrides
from drifter.schema.keywords import input_schema
from drifter.schema.parameters import Parameter


def classifier_of(project: Project) -> Classifier:
    return Classifier(**msgspec.structs.asdict(project.config.policy))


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


def overrides_of(project: Project) -> Overrides:
    servers = project.config.servers
    ignored = {server.name: server.ignore_arguments for server in servers}
    return Overrides(classifier_of(project), ignored, {server.name: server.roles for server in servers})


def _check_authored(gathered: Gathered) -> None:
    """An answer that no valid call can reach is a slip, most often a missing pair of quotes."""
    tools = {server: manifest.by_name() for server, manifest in gathered.manifests.items()}
    if not gathered.authored:
        return
    for call in gathered.authored.calls:
        about = f"A hand-written response is for `{call.name}`"
        if (tool := tools[call.server].get(call.name)) is None:
            raise UsageError(f"{about}, which is not a tool. {suggest(call.name, tools[call.server])}")
        if call.outcome != "ok":
            continue
        for name, parameter in Parameter.of(input_schema(tool)).children.items():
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
