"""A server's entry with its variables filled in: all that is needed to reach it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from drifter.base.errors import UsageError
from drifter.base.files import PROJECT
from drifter.base.values import dig
from drifter.privacy.rules import NO_RULES, Rules

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?}")
_URL = re.compile(r"https?://([^\s/@]*@)?([\w.-]+|\[[\w:.]+])(:(?P<port>\d{1,5}))?([/?#]\S*)?$", re.IGNORECASE)
_LAUNCHER_FLAGS = ("-y", "--yes", "-m", "-u", "-B", "-S")
SERVER_KEYS = frozenset(
    ("name", "command", "url", "env", "headers", "cwd", "reset", "sandbox", "ignore_arguments", "roles")
)


class Launch(NamedTuple):
    name: str
    command: list[str]
    url: str
    env: dict[str, str]
    headers: dict[str, str]
    cwd: Path | None
    oauth: Mapping[str, str] = {}
    rules: Rules = NO_RULES  # for what it says

    @property
    def settings(self) -> dict[str, str]:
        return self.env | self.headers | dict(self.oauth)


def expand(text: str, owner: str) -> str:
    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is None and name not in os.environ:
            raise UsageError(f"{owner} needs the variable {name}. Set it, or give a default: ${{{name}:-value}}.")
        return os.environ.get(name) or default or ""

    return _VARIABLE.sub(value, text)


def _checked(url: str, owner: str) -> str:
    match = _URL.match(url)
    if url and not (match and int(match["port"] or 0) < 65536):
        raise UsageError(f"{owner} has a URL that cannot be used. Write it as https://host[:port]/path.")
    return url


def launch_of(entry: Mapping[str, Any], root: Path) -> Launch:
    """A server runs in the project's folder unless `cwd` says otherwise."""
    owner = f"Server `{entry['name']}`"

    def filled(text: str) -> str:
        return expand(text.replace(PROJECT, str(root)), owner)

    command = [filled(word) for word in entry.get("command") or ()]
    env, headers, oauth = (
        {name: filled(value or "") for name, value in (entry.get(key) or {}).items()}
        for key in ("env", "headers", "oauth")
    )
    url = _checked(expand(entry.get("url") or "", owner), owner)
    return Launch(entry["name"], command, url, env, headers, root / filled(entry.get("cwd") or "."), oauth)


def given_launch(
    name: str | None, command: list[str], url: str | None, headers: list[str], bearer: str | None
) -> Launch:
    """A server from the command line. `headers` and `bearer` name variables, so that no secret shows in `ps`."""
    if command and url:
        raise UsageError("Give either --url or a command after `--`, and not both.")
    if unset := [header for header in headers if header not in os.environ]:
        raise UsageError(f"--header {unset[0]} sends the variable of that name, which is not set. Set it.")
    sent = {header: os.environ[header] for header in headers}
    if bearer:
        sent["Authorization"] = expand(f"Bearer ${{{bearer}}}", "--bearer")
    return Launch(name or _name_for(command), command, _checked(url or "", "The server"), {}, sent, None)


def _name_for(command: list[str]) -> str:
    """The program or, behind a launcher, its package or script. Any other argument may be private."""
    program, *rest = [Path(word).name for word in command if word not in _LAUNCHER_FLAGS] or ["server"]
    is_launcher = re.fullmatch(r"(npx|uvx|bunx|node|python[\d.]*)(\.exe|\.cmd)?", program)
    package = re.fullmatch(r"([A-Za-z][A-Za-z_-]{0,60})(\.[a-z]+|[@=].*)?", rest[0]) if is_launcher and rest else None
    return package[1] if package else program


def plain_entry(raw: Any, name: str | None) -> dict[str, Any] | None:
    """The named server's entry if it is plainly sound, so that a mistake elsewhere in the file cannot stop a proxy."""
    match raw:
        case {"servers": list(entries)}:
            chosen = [entry for entry in entries if isinstance(entry, dict) and name in (None, entry.get("name"))]
        case _:
            return None
    if len(chosen) != 1 or not SERVER_KEYS.issuperset(entry := chosen[0]) or ("command" in entry) == ("url" in entry):
        return None
    command, tables = entry.get("command", [entry.get("url")]), [entry.get(key) or {} for key in ("env", "headers")]
    if not (command and isinstance(command, list) and all(isinstance(table, dict) for table in tables)):
        return None
    texts = [
        entry.get("name"),
        entry.get("cwd", ""),
        *command,
        *(value for table in tables for value in table.values()),
    ]
    return entry if all(isinstance(text, str) for text in texts) else None


def plain_rules(raw: Any) -> Rules:
    """From a config that has not been checked."""
    names, patterns = (dig(raw, "redact", key) for key in Rules._fields)
    return Rules(*(tuple(map(str, found)) if isinstance(found, list) else () for found in (names, patterns)))
