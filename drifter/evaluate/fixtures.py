"""Looking after fixture files: adding to them, scanning them, and letting git see them."""

import re
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.base.files import lock, private_folder, read_text, write_atomically
from drifter.config.locate import Folders
from drifter.trace.fixture import Fixture, read_fixture, render_fixture
from drifter.trace.model import Call, Manifest, Recording, leaves
from drifter.trace.redact import Redactor
from drifter.trace.shape import canonical

_IGNORE_HEADER = (
    "# A new fixture stays here until `drifter fixture approve`, because it may hold personal data.\n*.tmp\n"
)
# Each starts with what it must hold, and only then looks back, which is what makes a long text quick to search.
_PERSONAL = {
    "e-mail address": re.compile(r"@(?<=\w@)(?!example\.)[\w-]{1,63}(?:\.[A-Za-z]{2,20})+"),
    "phone number": re.compile(r"[+(](?<![\w+].)(?:(?<=\+)\d{1,3}(?:[ .-]?\d{2,4}){3,5}|\d{3}\) ?\d{3}-\d{4})(?!\d)"),
    "card number": re.compile(r"[3-6](?<![\w.-].)(?:\d{3}(?:[ -]?\d{4}){3}|[47]\d{13})(?![\w-])"),
    "social security number": re.compile(r"-(?<=\b\d{3}-)\d\d-\d{4}(?![\w-])"),
    "bank account": re.compile(r"[A-Z](?<!\w.)[A-Z]\d\d(?: ?[A-Z0-9]{4}){3,7}\b"),
}


class Inspection(Struct):
    path: str
    approved: bool
    error: str = ""
    recordings: int = 0
    calls: int = 0
    secrets: list[str] = []  # where they are, never what they are
    personal: dict[str, int] = {}
    blocked: list[str] = []


def read_if_there(path: Path) -> Fixture:
    return read_fixture(path) if path.exists() else Fixture()


def add(
    folders: Folders, path: Path, recording: Recording, manifests: dict[str, Manifest], prompt: str, today: str
) -> tuple[bool, int, list[str]]:
    """Returns whether the file changed, how many of the requests it did not hold, and what the user should know."""
    with lock(private_folder(folders.store) / "lock"):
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
                _set_hidden(path, hidden=True)
            write_atomically(path, render_fixture(fixture))
    return added, len({_request(call) for call in recording.calls} - known), notes


def _request(call: Call) -> str:
    return canonical([call.server, call.name, call.arguments, call.outcome == "blocked"])


def _ignore_lines(path: Path) -> list[str]:
    ignore = path.with_name(".gitignore")
    return (read_text(ignore) if ignore.exists() else _IGNORE_HEADER).splitlines()


def _set_hidden(path: Path, *, hidden: bool) -> None:
    lines = [line for line in _ignore_lines(path) if line != f"/{path.name}"] + [f"/{path.name}"] * hidden
    write_atomically(path.with_name(".gitignore"), "\n".join(lines) + "\n", mode=0o644)


def inspect(path: Path, redactor: Redactor) -> Inspection:
    found = Inspection(str(path), f"/{path.name}" not in _ignore_lines(path))
    try:
        fixture = read_fixture(path)
    except UsageError as error:
        found.error = str(error)
        return found
    calls = fixture.authored + [call for recording in fixture.recordings for call in recording.calls]
    found.recordings, found.calls = len(fixture.recordings), len(calls)
    found.blocked = sorted({call.name for call in calls if call.outcome == "blocked"})
    contents = [
        ("the prompt", fixture.prompt),
        *((f"a call to `{call.name}`", [call.arguments, call.result]) for call in calls),
    ]
    found.secrets = list(dict.fromkeys(where for where, value in contents if redactor.value(value) != value))
    text = read_text(path)
    if not found.secrets and redactor.unnamed(text) != text:
        found.secrets.append("a manifest or a comment")
    everything = "\n".join(str(value) for _, content in contents for _, value in leaves(content))
    found.personal = dict(+Counter({kind: len(pattern.findall(everything)) for kind, pattern in _PERSONAL.items()}))
    return found


def approve(path: Path, found: Inspection) -> None:
    if found.error or found.secrets:
        raise UsageError(
            found.error or f"{path} holds a secret, in {found.secrets[0]}. Replace it with [REDACTED] first."
        )
    _set_hidden(path, hidden=False)
    found.approved = True
    shutil.copymode(path.with_name(".gitignore"), path)
