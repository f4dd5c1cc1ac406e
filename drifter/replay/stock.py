"""Gathering fixtures and corpus sessions into one set of recordings, all of one version of each server."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.text import count
from drifter.trace.corpus import Session
from drifter.trace.fixture import Fixture
from drifter.trace.model import Call, Manifest, Recording


class Stock(Struct):
    manifests: dict[str, Manifest] = {}
    recordings: list[Recording] = []  # most trusted first
    notes: list[str] = []


def gather(fixtures: list[Fixture], sessions: list[Session], key: str) -> Stock:
    """`sessions` come oldest first. A server's version is that of its fixture, or else the newest one seen."""
    stock = Stock()
    usable = [session for session in sessions if session.header.key == key]
    if foreign := len(sessions) - len(usable):
        stock.notes.append(f"{count(foreign, 'session')} left out: recorded under another key (see DRIFTER_KEY).")
    for session in sessions:
        if session.manifests:
            stock.manifests[session.header.server] = session.manifests[-1][1]
    for fixture in reversed(fixtures):
        stock.manifests |= fixture.manifests
    outdated = Counter[str]()
    authored = [call for fixture in fixtures for call in fixture.authored]
    stock.recordings += [Recording(authored, "authored")] if authored else []
    for fixture in fixtures:
        old = [name for name, manifest in fixture.manifests.items() if not manifest.same_version(stock.manifests[name])]
        outdated.update(call.server for one in fixture.recordings for call in one.calls if old)
        stock.recordings += [] if old else reversed(fixture.recordings)
    stock.recordings += reversed(_current(usable, stock.manifests, outdated))
    for server, calls in outdated.items():
        stock.notes.append(
            f"{count(calls, 'call')} to `{server}` left out: recorded with another version of its tools."
        )
    _describe_undeclared(stock)
    return stock


def _current(sessions: list[Session], manifests: dict[str, Manifest], outdated: Counter[str]) -> list[Recording]:
    """A call made under another manifest stays in its place, since it may have changed the world, but has no answer."""
    recordings = []
    verdicts: dict[int, bool] = {}
    last: dict[str, bool] = {}  # a session whose client had the list cached goes by the one before it
    for session in sessions:
        server, calls = session.header.server, list(session.calls)
        spans = [(0 if n == 0 else start, manifest) for n, (start, manifest) in enumerate(session.manifests)]
        for _, manifest in spans:
            if id(manifest) not in verdicts:
                verdicts[id(manifest)] = manifest.same_version(manifests[server])
        current = [last.get(server, True)] * len(calls)
        for start, manifest in spans:
            last[server] = verdicts[id(manifest)]
            current[start:] = [last[server]] * (len(calls) - start)
        outdated += Counter({server: current.count(False)})
        if any(current):
            kept = [call if keep else _unanswered(call) for call, keep in zip(calls, current, strict=True)]
            recordings.append(Recording(kept, "corpus"))
    return recordings


def _unanswered(call: Call) -> Call:
    return replace(call, outcome="unanswered", result=None)


def _describe_undeclared(stock: Stock) -> None:
    """Where no manifest was recorded, the calls themselves have to say which tools there are."""
    found: dict[str, dict[str, dict[str, object]]] = {}
    for recording in stock.recordings:
        for call in recording.calls:
            if call.server not in stock.manifests:
                names = found.setdefault(call.server, {}).setdefault(call.name, {})
                names |= {name: {} for name in call.arguments if recording.store != "corpus"}
    for server, tools in found.items():
        listed = [
            {"name": name, "inputSchema": {"type": "object", "properties": names}} for name, names in tools.items()
        ]
        stock.manifests[server] = Manifest(tools=listed)
