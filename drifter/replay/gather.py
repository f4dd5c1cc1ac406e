"""Gathering fixtures and corpus sessions into one set of recordings, all of one version of each server."""

from collections import Counter
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.text import count
from drifter.corpus.files import Session
from drifter.fixture.model import Fixture
from drifter.trace.model import Manifest, Recording


class Gathered(Struct):
    manifests: dict[str, Manifest] = {}
    authored: Recording | None = None
    fixtures: list[list[Recording]] = []  # each one's recordings, most trusted first
    sessions: list[Recording] = []  # newest first
    prompts: list[str] = []
    notes: list[str] = []

    @property
    def recordings(self) -> list[Recording]:
        authored = [self.authored] if self.authored else []
        return authored + [recording for fixture in self.fixtures for recording in fixture] + self.sessions


def gather(fixtures: list[Fixture], sessions: list[Session], key: str) -> Gathered:
    """`sessions` come oldest first. A server's version is that of its fixture, or else the newest one seen."""
    gathered = Gathered()
    usable = [session for session in sessions if session.header.key == key]
    if foreign := len(sessions) - len(usable):
        gathered.notes.append(f"{count(foreign, 'session')} left out: recorded under another key (see DRIFTER_KEY).")
    for session in sessions:
        if session.manifests:
            gathered.manifests[session.header.server] = session.manifests[-1][1]
    for fixture in reversed(fixtures):
        gathered.manifests |= fixture.manifests
    if authored := [call for fixture in fixtures for call in fixture.authored]:
        gathered.authored = Recording(authored, "authored")
    outdated = Counter[str]()
    for fixture in fixtures:
        gathered.prompts += [fixture.prompt or "", *fixture.turns]
        if all(manifest.same_version(gathered.manifests[name]) for name, manifest in fixture.manifests.items()):
            gathered.fixtures.append(_most_trusted_first(fixture))
        else:
            outdated.update(call.server for recording in fixture.recordings for call in recording.calls)
    gathered.sessions = _current(usable, gathered.manifests, outdated)[::-1]
    for server, calls in outdated.items():
        gathered.notes.append(
            f"{count(calls, 'call')} to `{server}` left out: recorded with another version of its tools."
        )
    _describe_undeclared(gathered)
    return gathered


def _most_trusted_first(fixture: Fixture) -> list[Recording]:
    """An agent's own runs come before the answers that were added to them. Version 1 knows only the day."""
    try:
        day = datetime.fromisoformat(fixture.date or "").replace(tzinfo=UTC)
    except ValueError:
        day = None
    dated = [replace(recording, time=recording.time or day) for recording in reversed(fixture.recordings)]
    return sorted(dated, key=lambda recording: not recording.shows_the_job)


def _current(sessions: list[Session], manifests: dict[str, Manifest], outdated: Counter[str]) -> list[Recording]:
    """A call made under another manifest stays in its place, since it may have changed the world, but has no answer."""
    recordings = []
    is_current: dict[int, bool] = {}  # by the manifest's identity, since sessions share theirs
    latest: dict[str, bool] = {}  # a session whose client had the list cached goes by the one before it
    for session in sessions:
        server, calls = session.header.server, session.calls
        usable = [latest.get(server, True)] * len(calls)
        for number, (start, manifest) in enumerate(session.manifests):
            if id(manifest) not in is_current:
                is_current[id(manifest)] = manifest.same_version(manifests[server])
            latest[server] = is_current[id(manifest)]
            first = start if number else 0
            usable[first:] = [latest[server]] * (len(calls) - first)
        if not all(usable):
            outdated[server] += usable.count(False)
            unanswered = (replace(call, outcome="unanswered", result=None) for call in calls)
            calls = [call if keep else blank for call, blank, keep in zip(calls, unanswered, usable, strict=True)]
        if any(usable):
            recordings.append(Recording(calls, "corpus"))
    return recordings


def _describe_undeclared(gathered: Gathered) -> None:
    """Where no manifest was recorded, the calls themselves have to say which tools there are."""
    servers: dict[str, dict[str, dict[str, object]]] = {}
    for recording in gathered.recordings:
        for call in recording.calls:
            if call.server not in gathered.manifests:
                parameters = servers.setdefault(call.server, {}).setdefault(call.name, {})
                if recording.store != "corpus":
                    parameters |= {name: {} for name in call.arguments}
    for server, tools in servers.items():
        listed = [{"name": name, "inputSchema": {"type": "object", "properties": own}} for name, own in tools.items()]
        gathered.manifests[server] = Manifest(tools=listed)
