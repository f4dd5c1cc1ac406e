"""What the presets share in reading a client's JSON Lines."""

import contextlib
import json
import re
from collections.abc import Iterable

from drifter.base.values import Json


def events_in(output: str) -> list[Json]:
    events = []
    for line in output.split("\n"):
        with contextlib.suppress(ValueError):
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def last(events: list[Json], kind: str) -> Json:
    return next((event for event in reversed(events) if event.get("type") == kind), {})


def client_name(server: str) -> str:
    """Clients allow only these characters in the name of a server."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)


def split_name(name: str, template: str, servers: Iterable[str]) -> tuple[str, str]:
    """The server and tool in a client's name for a tool. A built-in tool has no server."""
    for server in sorted(servers, key=len, reverse=True):
        if name.startswith(prefix := template.format(client_name(server))):
            return server, name.removeprefix(prefix)
    return "", name
