"""Adding to a fixture file, which git does not see until it is approved."""

from datetime import UTC, datetime
from pathlib import Path

from drifter.base.files import project_lock, read_text, write_atomically
from drifter.config.locate import Folders
from drifter.trace.fixture import Fixture, read_fixture, render_fixture
from drifter.trace.model import Call, Manifest, Recording
from drifter.trace.shape import canonical

_IGNORE_HEADER = (
    "# A new fixture stays here until `drifter fixture approve`, because it may hold personal data.\n*.tmp\n"
)


def read_if_there(path: Path) -> Fixture:
    return read_fixture(path) if path.exists() else Fixture()


def add(
    folders: Folders, path: Path, recording: Recording, manifests: dict[str, Manifest], prompt: str, today: str
) -> tuple[bool, int, list[str]]:
    """Returns whether the file changed, how many of the requests it did not hold, and what the user should know."""
    with project_lock(folders.store):
        fixture, notes = read_if_there(path), []
        changed = [name for name, old in fixture.manifests.items() if not old.same_version(manifests.get(name, old))]
        if fixture.recordings and (changed or (fixture.prompt or "") != prompt):
            kept = folders.store / "replaced" / f"{path.stem}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.yaml"
            write_atomically(kept, path.read_bytes())
            what = f"The tools of `{changed[0]}` have" if changed else "The prompt has"
            notes.append(
                f"{what} changed, so the fixture starts anew. The old one is in {kept.relative_to(folders.root)}."
            )
            fixture = Fixture(authored=fixture.authored)
        known = {_request(call) for one in fixture.recordings for call in one.calls}
        if added := fixture.add(recording):
            used = {call.server for one in fixture.recordings for call in one.calls}
            fixture.prompt, fixture.date = prompt, today
            fixture.manifests |= manifests
            fixture.manifests = dict(sorted(fixture.manifests.items(), key=lambda item: item[0] not in used))
            if not path.exists():
                set_hidden(path, hidden=True)
            write_atomically(path, render_fixture(fixture))
    return added, len({_request(call) for call in recording.calls} - known), notes


def _request(call: Call) -> str:
    return canonical([call.server, call.name, call.arguments, call.outcome == "blocked"])


def ignore_lines(path: Path) -> list[str]:
    ignore = path.with_name(".gitignore")
    return (read_text(ignore) if ignore.exists() else _IGNORE_HEADER).splitlines()


def set_hidden(path: Path, *, hidden: bool) -> None:
    lines = [line for line in ignore_lines(path) if line != f"/{path.name}"] + [f"/{path.name}"] * hidden
    write_atomically(path.with_name(".gitignore"), "\n".join(lines) + "\n", mode=0o644)
