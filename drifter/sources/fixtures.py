"""Keeping fixtures on disk, without letting git see what has not been approved.

A new fixture is listed in its folder's .gitignore until it is approved. After that, anything new for it waits in a
private file for an approval of its own, since no pattern can tell a customer's name from any other word.
"""

import re
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.files import private_folder, project_lock, read_text, write_atomically
from drifter.config.locate import Folders
from drifter.fixture.layout import MANIFESTS
from drifter.fixture.model import Fixture
from drifter.fixture.reading import manifest_files, read_fixture
from drifter.fixture.writing import render_fixture, render_manifest
from drifter.trace.model import Call
from drifter.trace.shape import canonical

_IGNORE_HEADER = """\
# A new fixture stays here until `drifter fixture approve`, because it may hold personal data.
*.tmp
"""
_OWN_MANIFEST = re.compile(r".*-[0-9a-f]{8}\.yaml")


class Added(Struct):
    path: Path
    changed: bool = False
    new_requests: int = 0
    notes: list[str] = []


def read_if_there(path: Path) -> Fixture:
    return read_fixture(path) if path.exists() else Fixture()


def waiting_room(folders: Folders, path: Path) -> Path:
    return folders.store / "pending" / path.name


def replaces_all(waiting: Path) -> Path:
    """A file that is there if the waiting recordings are to take the place of the approved ones."""
    return waiting.with_suffix(".replaces")


def with_waiting(folders: Folders, path: Path) -> Fixture:
    """The fixture as it will be once all that waits is approved."""
    fixture, waiting = read_if_there(path), waiting_room(folders, path)
    if not waiting.exists():
        return fixture
    new = read_fixture(waiting)
    if _outdated(fixture, new) or replaces_all(waiting).exists():
        fixture = Fixture(authored=fixture.authored)
    _merge(fixture, new)
    return fixture


def add(folders: Folders, path: Path, new: Fixture, *, anew: bool = False) -> Added:
    """With `anew`, the recordings that are there are set aside."""
    with project_lock(folders.store):
        if not path.exists():
            set_hidden(path, hidden=True)
        if is_hidden(path):
            return merge(folders, path, new, anew=anew)
        waiting = waiting_room(folders, path)
        known = with_waiting(folders, path)
        new_requests = _new_requests(known, new)
        if not anew and not _outdated(known, new) and not _merge(known, new):
            return Added(path)
        if anew:
            write_atomically(replaces_all(waiting), "")
        return replace(merge(folders, waiting, new, anew=anew), new_requests=new_requests)


def merge(folders: Folders, path: Path, new: Fixture, *, anew: bool = False) -> Added:
    """A fixture starts anew by itself if the prompt or a server's tools have changed."""
    added, fixture = Added(path), read_if_there(path)
    changed = _outdated(fixture, new)
    if changed or (anew and fixture.recordings):
        kept = set_aside(folders, path)
        reason = f"{changed} changed, so the" if changed else "The"
        added.notes.append(f"{reason} fixture starts anew. The old one is in {kept}.")
        fixture = Fixture(authored=fixture.authored)
    added.new_requests = _new_requests(fixture, new)
    added.changed = _merge(fixture, new)
    if added.changed:
        save(path, fixture)
    return added


def _merge(fixture: Fixture, new: Fixture) -> bool:
    """Whether that changed anything."""
    changes = [fixture.add(recording) for recording in new.recordings]
    manifests = fixture.manifests | new.manifests
    if not any(changes) and manifests == fixture.manifests:
        return False
    used = {call.server for call in fixture.calls}
    fixture.manifests = dict(sorted(manifests.items(), key=lambda item: item[0] not in used))
    fixture.prompt, fixture.turns, fixture.date = new.prompt, new.turns, new.date
    return True


def _outdated(old: Fixture, new: Fixture) -> str | None:
    """What has changed since the old recordings, if anything."""
    if not old.recordings:
        return None
    for name, manifest in old.manifests.items():
        if not manifest.same_version(new.manifests.get(name, manifest)):
            return f"The tools of `{name}` have"
    return "The prompt has" if (old.prompt or "", old.turns) != (new.prompt or "", new.turns) else None


def _new_requests(old: Fixture, new: Fixture) -> int:
    def request(call: Call) -> str:
        return canonical([call.server, call.name, call.arguments, call.outcome == "blocked"])

    return len({request(call) for call in new.calls} - {request(call) for call in old.calls})


def set_aside(folders: Folders, path: Path) -> Path:
    kept = private_folder(folders.store) / "replaced" / f"{path.stem}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.yaml"
    for manifest in manifest_files(path):
        write_atomically(kept.parent / MANIFESTS / manifest.name, manifest.read_bytes())
    write_atomically(kept, path.read_bytes())
    return kept.relative_to(folders.root)


def save(path: Path, fixture: Fixture) -> None:
    """The manifests go first, so that a kill never leaves a fixture without its own."""
    rendered = render_fixture(fixture)
    for name, manifest in rendered.manifests.items():
        if not (file := path.parent / name).exists():
            if is_hidden(path):
                _set_line(path.parent, name, present=True)
            write_atomically(file, render_manifest(manifest), mode=0o600 if is_hidden(path) else 0o644)
    write_atomically(path, rendered.text)
    drop_unused_manifests(path.parent)


def remove(waiting: Path) -> None:
    waiting.unlink()
    replaces_all(waiting).unlink(missing_ok=True)
    drop_unused_manifests(waiting.parent)


def drop_unused_manifests(folder: Path) -> None:
    unused = [file for file in (folder / MANIFESTS).glob("*.yaml") if _OWN_MANIFEST.fullmatch(file.name)]
    for fixture in sorted(folder.glob("*.y*ml"), key=lambda path: path.stat().st_size):
        if unused:
            text = fixture.read_bytes()
            unused = [file for file in unused if file.name.encode() not in text]
    for file in unused:
        file.unlink()
        _set_line(folder, f"{MANIFESTS}/{file.name}", present=False)


def is_hidden(path: Path) -> bool:
    return f"/{path.name}" in _ignore_lines(path.parent)


def set_hidden(path: Path, *, hidden: bool) -> None:
    """Showing a fixture shows its manifests too, and first."""
    if not hidden:
        for file in manifest_files(path):
            _set_line(path.parent, f"{MANIFESTS}/{file.name}", present=False)
    _set_line(path.parent, path.name, present=hidden)


def _ignore_lines(folder: Path) -> list[str]:
    ignore = folder / ".gitignore"
    return (read_text(ignore) if ignore.exists() else _IGNORE_HEADER).splitlines()


def _set_line(folder: Path, name: str, *, present: bool) -> None:
    before = _ignore_lines(folder)
    lines = [line for line in before if line != f"/{name}"]
    if present:
        lines.append(f"/{name}")
    if lines != before:
        write_atomically(folder / ".gitignore", "\n".join(lines) + "\n", mode=0o644)
