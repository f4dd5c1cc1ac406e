"""Adding to a fixture file, without letting git see what has not been approved."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from drifter.base.files import project_lock, read_text, write_atomically
from drifter.config.locate import Folders
from drifter.sources.personal import personal_data
from drifter.trace.fixture import Fixture, read_fixture, render_fixture
from drifter.trace.model import Call
from drifter.trace.shape import canonical

_IGNORE_HEADER = """\
# A new fixture stays here until `drifter fixture approve`, because it may hold personal data.
*.tmp
"""


class Added(Struct):
    path: Path
    changed: bool = False
    new_requests: int = 0
    notes: list[str] = []


def read_if_there(folders: Folders, path: Path) -> Fixture:
    return read_fixture(path, folders.cache) if path.exists() else Fixture()


def waiting_room(folders: Folders, path: Path) -> Path:
    return folders.store / "pending" / path.name


def add(folders: Folders, path: Path, new: Fixture) -> Added:
    """Personal data that an approved fixture does not hold yet waits in a private file for an approval of its own."""
    with project_lock(folders.store):
        fixture = read_if_there(folders, path)
        if not path.exists():
            set_hidden(path, hidden=True)
        elif not is_hidden(path) and (found := personal_data(new)) and found - personal_data(fixture):
            path = waiting_room(folders, path)
            fixture = read_if_there(folders, path)
        added = merge(folders, path, fixture, new)
        waiting = waiting_room(folders, path)
        if waiting != path and (what := _outdated(read_if_there(folders, waiting), new)):
            kept = _set_aside(folders, waiting)
            added.notes.append(f"{what} changed, so the recordings that waited for approval are now in {kept}.")
            waiting.unlink()
        return added


def _outdated(old: Fixture, new: Fixture) -> str | None:
    """What has changed since the old recordings, if anything."""
    for name, manifest in old.manifests.items() if old.recordings else ():
        if not manifest.same_version(new.manifests.get(name, manifest)):
            return f"The tools of `{name}` have"
    return "The prompt has" if old.recordings and (old.prompt or "") != (new.prompt or "") else None


def _set_aside(folders: Folders, path: Path) -> Path:
    kept = folders.store / "replaced" / f"{path.stem}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.yaml"
    write_atomically(kept, path.read_bytes())
    return kept.relative_to(folders.root)


def merge(folders: Folders, path: Path, fixture: Fixture, new: Fixture) -> Added:
    """`fixture` is what the file holds. It starts anew if the prompt or a server's tools have changed."""
    added = Added(path)
    if what := _outdated(fixture, new):
        kept = _set_aside(folders, path)
        added.notes.append(f"{what} changed, so the fixture starts anew. The old one is in {kept}.")
        fixture = Fixture(authored=fixture.authored)
    known = {_request(call) for recording in fixture.recordings for call in recording.calls}
    added.new_requests = len({_request(call) for call in new.calls} - known)
    for recording in new.recordings:
        added.changed |= fixture.add(recording)
    if added.changed:
        used = {call.server for recording in fixture.recordings for call in recording.calls}
        fixture.prompt, fixture.date = new.prompt, new.date
        fixture.manifests |= new.manifests
        fixture.manifests = dict(sorted(fixture.manifests.items(), key=lambda item: item[0] not in used))
        write_atomically(path, render_fixture(fixture))
    return added


def _request(call: Call) -> str:
    return canonical([call.server, call.name, call.arguments, call.outcome == "blocked"])


def _ignore_lines(path: Path) -> list[str]:
    ignore = path.with_name(".gitignore")
    return (read_text(ignore) if ignore.exists() else _IGNORE_HEADER).splitlines()


def is_hidden(path: Path) -> bool:
    return f"/{path.name}" in _ignore_lines(path)


def set_hidden(path: Path, *, hidden: bool) -> None:
    lines = [line for line in _ignore_lines(path) if line != f"/{path.name}"] + [f"/{path.name}"] * hidden
    write_atomically(path.with_name(".gitignore"), "\n".join(lines) + "\n", mode=0o644)
