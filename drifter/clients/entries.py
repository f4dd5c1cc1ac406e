"""The MCP servers that the user's clients already know."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from drifter.agents import claude, codex
from drifter.base.errors import UsageError
from drifter.base.files import read_text
from drifter.base.text import word_set
from drifter.base.values import Json, part
from drifter.clients.spans import decode

URL_KEYS = ("httpUrl", "serverUrl", "url")
_ADOPTED = word_set("command args env env_vars cwd headers http_headers env_http_headers bearer_token_env_var type")
_ADOPTED |= set(URL_KEYS)
_THE_CLIENTS_OWN = word_set(
    "description enabled trust required source timeout startup_timeout_sec tool_timeout_sec default_tools_approval_mode"
)


class ServerEntry(Struct):
    client: str
    path: Path
    steps: tuple[str, ...]
    fields: Json
    is_translated: bool = False  # the file has them in another form

    @property
    def name(self) -> str:
        return self.steps[-1]

    @property
    def toml(self) -> bool:
        return self.path.suffix == ".toml"

    @property
    def url_key(self) -> str | None:
        return next((key for key in URL_KEYS if isinstance(self.fields.get(key), str)), None)

    @property
    def headers_key(self) -> str:
        return "http_headers" if self.toml else "headers"

    @property
    def runs_observe(self) -> bool:
        arguments = self.fields.get("args")
        start = [self.fields.get("command"), *arguments[:6]] if isinstance(arguments, list) else []
        return "observe" in start and "drifter" in str(start[: start.index("observe")])

    @property
    def left_out(self) -> list[str]:
        """Settings that have a bearing on what the agent meets, and no place in drifter.yaml."""
        return [key for key, value in self.fields.items() if value and key not in _ADOPTED | _THE_CLIENTS_OWN]

    @property
    def obstacle(self) -> str | None:
        """Why Drifter cannot stand in front of this server."""
        fields = self.fields
        if fields.get("enabled") is False or fields.get("disabled") is True:
            return "it is disabled"
        if fields.get("type") in ("sse", "ws"):
            return "it uses the older SSE transport, or WebSocket; give it the server's Streamable HTTP URL"
        tables = [fields.get(key) or {} for key in ("env", self.headers_key)]
        well_formed = isinstance(fields.get("args", []), list) and all(isinstance(table, dict) for table in tables)
        if not (well_formed and isinstance(target := fields.get(self.url_key or "command"), str) and target):
            return "it has no command or URL that can be read"
        return None


class Discovery(Struct):
    entries: list[ServerEntry] = []  # the project's own come first
    problems: list[str] = []


def _places(root: Path) -> Iterator[tuple[str, Path, tuple[str, ...]]]:
    home, usual = Path.home(), ("mcpServers",)
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    by_platform = {"darwin": home / "Library/Application Support", "win32": Path(os.environ.get("APPDATA", home))}
    apps = by_platform.get(sys.platform, settings)
    for folder in _up_to_the_repository(root):
        for spelling in dict.fromkeys((str(folder), folder.as_posix())):
            yield "Claude Code", claude.state_file(), ("projects", spelling, *usual)
        yield "Claude Code", folder / ".mcp.json", usual
    yield "Claude Code", root / ".claude/mcp.json", usual
    for folder in (root, home):
        yield "Codex", (root / ".codex" if folder is root else codex.home()) / "config.toml", ("mcp_servers",)
        yield "Gemini", folder / ".gemini/settings.json", usual
        yield "Cursor", folder / ".cursor/mcp.json", usual
        yield "VS Code", root / ".vscode/mcp.json" if folder is root else apps / "Code/User/mcp.json", ("servers",)
        for name in ("opencode.json", "opencode.jsonc"):
            yield "opencode", (root if folder is root else settings / "opencode") / name, ("mcp",)
        yield "Zed", (root / ".zed" if folder is root else settings / "zed") / "settings.json", ("context_servers",)
    yield "Claude Code", claude.state_file(), usual
    yield from (("VS Code", path, ("servers",)) for path in sorted(apps.glob("Code/User/profiles/*/mcp.json")))
    yield "Copilot", home / ".copilot/mcp-config.json", usual
    yield "Windsurf", home / ".codeium/windsurf/mcp_config.json", usual
    packaged = Path(os.environ.get("LOCALAPPDATA", home)).glob("Packages/Claude_*/LocalCache/Roaming")
    for folder in (apps, *packaged):
        yield "Claude Desktop", folder / "Claude/claude_desktop_config.json", usual


def _up_to_the_repository(root: Path) -> list[Path]:
    """Claude Code reads a project's servers from any folder of its repository above the one that it starts in."""
    folders = [root, *root.parents]
    top = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[: top + 1]


def entries_in(document: Any, client: str, path: Path, steps: tuple[str, ...]) -> list[ServerEntry]:
    if path.name.endswith("mcp.json") and isinstance(document, dict) and steps[0] not in document:
        steps = ("servers",) if "servers" in document else ()  # flat, as a plug-in's is
    entries = []
    for name, fields in part(document, *steps).items():
        if isinstance(fields, dict) and (steps or not fields.keys().isdisjoint(("command", *URL_KEYS))):
            usual = _in_the_usual_form(fields, client)
            entries.append(ServerEntry(client, path, (*steps, name), usual, usual is not fields))
    return entries


def _in_the_usual_form(fields: Json, client: str) -> Json:
    command = fields.get("command")
    if client == "opencode":
        text = re.sub(r"\{(env|file):([^}]*)}", r"${\1:\2}", json.dumps(fields))
        fields = {"env" if key == "environment" else key: value for key, value in json.loads(text).items()}
        if isinstance(command, list) and command:
            return fields | {"command": fields["command"][0], "args": fields["command"][1:]}
    if isinstance(command, dict):  # as Zed used to have it
        return fields | {"command": command.get("path"), "args": command.get("args", []), "env": command.get("env")}
    return fields


def discover(root: Path) -> Discovery:
    found, documents = Discovery(), dict[Path, Any]()
    for client, path, steps in dict.fromkeys(_places(root)):
        if path not in documents and path.is_file():
            try:
                documents[path] = None
                documents[path] = decode(read_text(path), toml=path.suffix == ".toml")
            except (ValueError, RecursionError) as error:
                found.problems.append(f"{path} was skipped, because it cannot be read ({error}). Correct it.")
            except UsageError as error:
                found.problems.append(str(error))
        found.entries += entries_in(documents.get(path), client, path, steps)
    return found
