"""Reading what an agent has printed: its text, its events in JSON Lines, and its names for tools."""

import contextlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from drifter.base.values import Json


def tail(path: Path, most: int = 64 << 20) -> str:
    """The file's last so many bytes, so that a noisy agent cannot fill the memory."""
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - most))
        return file.read(most).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def events_in(output: str) -> list[Json]:
    events = []
    for line in output.split("\n"):
        with contextlib.suppress(ValueError):
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def of_type(events: list[Json], kind: str) -> list[Json]:
    return [event for event in events if event.get("type") == kind]


def last(events: list[Json], kind: str) -> Json:
    return next(reversed(of_type(events, kind)), {})


def joined(answers: list[str | None]) -> str | None:
    """A conversation's answer is all that the agent replied, since its last may be no more than a goodbye."""
    return "\n\n".join(filter(None, answers)) or None


def client_name(server: str) -> str:
    """Clients allow only these characters in the name of a server."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)


def split_name(name: str, prefixes: Mapping[str, str]) -> tuple[str, str]:
    """The server and the tool in a client's name for a tool. A built-in tool has no server.

    `prefixes` go by server. Codex writes `_` for each `-` in one.
    """
    for server, prefix in sorted(prefixes.items(), key=lambda pair: -len(pair[1])):
        if name.replace("-", "_").startswith(prefix.replace("-", "_")):
            return server, name[len(prefix) :]
    return "", name
