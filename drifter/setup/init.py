"""`drifter init`: a first drifter.yaml, from the clients' own configs."""

import time
from pathlib import Path

from msgspec import Struct

from drifter.agents.launch import installed_preset
from drifter.base.errors import UsageError
from drifter.base.files import private_folder, write_atomically
from drifter.base.text import quoted
from drifter.base.values import Json
from drifter.base.yamlfile import dump
from drifter.clients import wiring
from drifter.clients.adopt import Adoption, clash, first_of_each_name
from drifter.clients.entries import Discovery, ServerEntry
from drifter.config.locate import Folders
from drifter.sandbox.hint import sandbox_hint

_OWN_AGENT = """\
# For an agent of your own, on any framework:
# agent:
#   mode: http                   # its MCP client connects to the URL in DRIFTER_PROXY_URL
#   command: [python, agent.py]  # it reads DRIFTER_PROMPT, and prints its answer
"""
_NO_SERVERS = """\
# servers:
#   - name: files
#     command: [npx, -y, "@modelcontextprotocol/server-filesystem", .]
"""


class Setup(Struct):
    config: str
    written: bool = False
    servers: list[str] = []
    agent: str | None = None
    variables: list[str] = []
    edited: list[str] = []
    notes: list[str] = []


def _left_out(entry: ServerEntry) -> str:
    advice = "Set its variables, or list them under `env`." if "envFile" in entry.left_out else ""
    return f"`{entry.name}` was taken without its {quoted(entry.left_out)}. {advice}".strip()


def write_config(path: Path, found: Discovery, setup: Setup) -> None:
    if found.problems and not found.entries:
        raise UsageError(f"{' '.join(found.problems)} No server was found, and nothing was written.")
    servers: dict[str, Json] = {}
    entries = wiring.originals(found.entries)
    namesakes = first_of_each_name(entries)
    for entry in entries:
        if reason := entry.obstacle or clash(entry, namesakes):
            setup.notes.append(f"`{entry.name}` in {entry.path} was left out: {reason}.")
        elif entry.name not in servers:
            adoption = Adoption(entry, path.parent)
            servers[entry.name] = adoption.server
            setup.variables += adoption.variables
            if entry.left_out:
                setup.notes.append(_left_out(entry))
    setup.notes += filter(None, (sandbox_hint(server, path.parent) for server in servers.values()))
    setup.servers, setup.agent, setup.written = list(servers), installed_preset(), True
    listed = dump({"servers": list(servers.values())}) if servers else _NO_SERVERS
    agent = dump({"agent": {"preset": setup.agent}}) if setup.agent else ""
    if path.exists():
        kept = private_folder(Folders.at(path.parent).store) / "replaced" / f"drifter-{time.time_ns()}.yaml"
        write_atomically(kept, path.read_bytes())
        setup.notes.append(f"The old config is in {kept}.")
    write_atomically(path, f"version: 1\n\n{listed}\n{agent}{_OWN_AGENT}", mode=0o644)
