"""Reviewing a fixture before git may see it: is it sound, and does it hold secrets or personal data?"""

import os
import shutil
from collections import Counter
from pathlib import Path

from msgspec import Struct

from drifter.base.errors import UsageError, choose
from drifter.base.files import project_lock, read_text
from drifter.config.project import Project
from drifter.sources import fixtures
from drifter.sources.personal import personal_data
from drifter.sources.recordings import every_fixture, scrubber_of
from drifter.trace.fixture import Fixture, read_fixture
from drifter.trace.redact import Redactor


class Inspection(Struct):
    path: str
    approved: bool
    error: str = ""
    recordings: int = 0
    calls: int = 0
    secrets: list[str] = []  # where they are, never what they are
    personal: dict[str, int] = {}
    blocked: list[str] = []

    @property
    def sound(self) -> bool:
        return not (self.error or self.secrets)


def fixture_named(project: Project, name: str | None) -> Path:
    """`name` is a file, or a task's id."""
    if name and os.path.isfile(name):
        waits = Path(name).resolve() == fixtures.waiting_room(project.folders, Path(name)).resolve()
        return Path(os.path.relpath(project.folders.fixtures / Path(name).name)) if waits else Path(name)
    known = [path.stem for path in project.folders.fixtures.glob("*.yaml")]
    return Path(os.path.relpath(project.folders.fixture(choose("fixture", name, known, "its task's id"))))


def check(project: Project, names: list[str]) -> list[Inspection]:
    """By default every fixture. Each is followed by its recordings that wait for approval."""
    paths = [fixture_named(project, name) for name in names or map(os.path.relpath, every_fixture(project))]
    pairs = ((path, fixtures.waiting_room(project.folders, path)) for path in paths)
    return [inspect(project, path) for pair in pairs for path in pair if path.exists()]


def to_approve(project: Project, path: Path) -> Path:
    waiting = fixtures.waiting_room(project.folders, path)
    return waiting if waiting.exists() and not fixtures.is_hidden(path) else path


def inspect(project: Project, path: Path) -> Inspection:
    found = Inspection(str(path), not fixtures.is_hidden(path) and project.folders.store not in path.resolve().parents)
    try:
        fixture = read_fixture(path)
    except UsageError as error:
        found.error = str(error)
        return found
    found.recordings, found.calls = len(fixture.recordings), len(fixture.calls)
    found.blocked = sorted({call.name for call in fixture.calls if call.outcome == "blocked"})
    found.secrets = _secrets(fixture, read_text(path), scrubber_of(project).redactor)
    found.personal = dict(Counter(kind for kind, _ in sorted(personal_data(fixture))))
    return found


def _secrets(fixture: Fixture, text: str, redactor: Redactor) -> list[str]:
    calls = ((f"a call to `{call.name}`", [call.arguments, call.result]) for call in fixture.calls)
    places = [where for where, value in (("the prompt", fixture.prompt), *calls) if redactor.value(value) != value]
    return list(dict.fromkeys(places)) or (["a manifest or a comment"] if redactor.unnamed(text) != text else [])


def approve(project: Project, path: Path, found: Inspection) -> list[str]:
    """`found` is about the fixture at this path, or about the recordings that wait to join it. Returns notes."""
    notes = []
    if found.error:
        raise UsageError(found.error)
    if found.secrets:
        raise UsageError(f"{found.path} holds a secret, in {found.secrets[0]}. Replace it with [REDACTED] first.")
    with project_lock(project.folders.store):
        if (read := Path(found.path)) != path:
            notes = fixtures.merge(project.folders, path, read_fixture(path), read_fixture(read)).notes
            read.unlink()
        fixtures.set_hidden(path, hidden=False)
    shutil.copymode(path.with_name(".gitignore"), path)
    found.path, found.approved = str(path), True
    return notes
