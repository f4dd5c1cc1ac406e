"""Reviewing a fixture before git may see it: is it sound, and does it hold secrets or personal data?"""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

from msgspec import Struct

from drifter.base.errors import UsageError, choose
from drifter.base.files import project_lock, read_text
from drifter.base.values import leaves
from drifter.config.project import Project
from drifter.sources.fixtures import ignore_lines, set_hidden
from drifter.sources.recordings import scrubber_of
from drifter.trace.fixture import read_fixture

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

    @property
    def sound(self) -> bool:
        return not (self.error or self.secrets)


def fixture_named(project: Project, name: str | None) -> Path:
    """`name` is a file, or a task's id."""
    if name and os.path.isfile(name):
        return Path(name)
    known = [path.stem for path in project.folders.fixtures.glob("*.yaml")]
    return Path(os.path.relpath(project.folders.fixture(choose("fixture", name, known, "its task's id"))))


def inspect(project: Project, path: Path) -> Inspection:
    redactor = scrubber_of(project).redactor
    found = Inspection(str(path), f"/{path.name}" not in ignore_lines(path))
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


def approve(project: Project, found: Inspection) -> None:
    if found.error:
        raise UsageError(found.error)
    if found.secrets:
        raise UsageError(f"{found.path} holds a secret, in {found.secrets[0]}. Replace it with [REDACTED] first.")
    path = Path(found.path)
    with project_lock(project.folders.store):
        set_hidden(path, hidden=False)
    shutil.copymode(path.with_name(".gitignore"), path)
    found.approved = True
