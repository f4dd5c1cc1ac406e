"""Reviewing a fixture before git may see it: is it sound, what is new in it, and does it hold secrets?"""

import os
import shutil
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError, choose
from drifter.base.files import project_lock, read_text
from drifter.base.values import leaves
from drifter.config.project import Project
from drifter.fixture.model import Fixture
from drifter.fixture.reading import manifest_files, read_fixture
from drifter.privacy.personal import personal_data
from drifter.privacy.redactor import Redactor
from drifter.sources import fixtures
from drifter.sources.recordings import every_fixture, scrubber_of


class NewLine(Struct):
    text: str
    personal: list[str]  # the kinds of personal data that it seems to hold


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


def unapproved(project: Project) -> list[Path]:
    """The fixtures that are hidden from git, or for which something waits."""
    paths = [Path(os.path.relpath(name)) for name in every_fixture(project)]
    return [path for path in paths if fixtures.is_hidden(path) or to_approve(project, path) != path]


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
    found.personal = dict(Counter(kind for kind, _ in sorted(personal_data("\n".join(_lines(fixture))))))
    return found


def _secrets(fixture: Fixture, text: str, redactor: Redactor) -> list[str]:
    places: list[tuple[str, object]] = [("the prompt", [fixture.prompt, *fixture.turns])]
    for call in fixture.calls:
        replies = [question.reply for question in call.questions]
        places.append((f"a call to `{call.name}`", [call.arguments, call.result, replies]))
    for recording in fixture.recordings:
        places.append(("an answer", recording.answer))
        places.append(("an end state", [{one.place[-1]: [one.was, one.now]} for one in recording.end_state or ()]))
    found = [where for where, value in places if redactor.value(value) != value]
    for server, manifest in msgspec.to_builtins(fixture.manifests).items():
        if redactor.manifest(manifest) != manifest:
            found.append(f"the manifest of `{server}`")
    comments = "\n".join(line for line in text.splitlines() if line.lstrip().startswith("#"))
    if not found and (redactor.unnamed(text) != text or redactor.text(comments) != comments):
        found.append("a comment")
    return list(dict.fromkeys(found))


def what_is_new(project: Project, path: Path) -> list[NewLine]:
    """Each line of content that git has not been shown for this fixture, the likely personal ones first."""
    source = to_approve(project, path)
    if source == path and not fixtures.is_hidden(path):
        return []
    known = set() if source == path else set(_lines(read_fixture(path)))
    lines = [line for line in _lines(read_fixture(source)) if line not in known]
    new = [NewLine(line, sorted({kind for kind, _ in personal_data(line)})) for line in lines]
    return sorted(new, key=lambda line: not line.personal)


def _lines(fixture: Fixture) -> list[str]:
    """All that may be somebody's data. The definitions of tools are the server's own."""
    contents: list[object] = [fixture.prompt, fixture.turns]
    for call in fixture.calls:
        contents += [call.arguments, call.result, *([one.params, one.reply] for one in call.questions)]
    for recording in fixture.recordings:
        contents += [
            recording.answer,
            *({" ".join(one.place): [one.was, one.now]} for one in recording.end_state or ()),
        ]
    contents += [[manifest.instructions, manifest.resources] for manifest in fixture.manifests.values()]
    lines: dict[str, None] = {}
    for path, value in leaves(contents):
        key = next((step for step in reversed(path) if isinstance(step, str)), "text")
        if value not in (None, "", [], {}) and (key, value) != ("type", "text"):
            label = "" if key == "text" else f"{key}: "
            lines |= dict.fromkeys(label + line.strip() for line in str(value).splitlines() if line.strip())
    return list(lines)


def approve(project: Project, path: Path, found: Inspection) -> list[str]:
    """`found` is about the fixture at this path, or about the recordings that wait to join it. Returns notes."""
    notes = []
    if found.error:
        raise UsageError(found.error)
    if found.secrets:
        raise UsageError(f"{found.path} holds a secret, in {found.secrets[0]}. Run `drifter fixture redact` first.")
    with project_lock(project.folders.store):
        if (waiting := Path(found.path)) != path:
            anew = fixtures.replaces_all(waiting).exists()
            notes = fixtures.merge(project.folders, path, read_fixture(waiting), anew=anew).notes
            fixtures.remove(waiting)
        fixtures.set_hidden(path, hidden=False)
    for file in (path, *manifest_files(path)):
        if (ignore := path.with_name(".gitignore")).exists():
            shutil.copymode(ignore, file)
    found.path, found.approved = str(path), True
    return notes
