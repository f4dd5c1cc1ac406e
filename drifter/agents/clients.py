"""The MCP servers that the user's clients already know."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from drifter.agents import codex
from drifter.agents.spans import decode
from drifter.base.errors import UsageError
from drifter.base.files import read_text
from drifter.base.values import Json, dig

URL_KEYS = ("httpUrl", "serverUrl", "url")


class Entry(Struct):
    client: str
    path: Path
    steps: tuple[str, ...]
    fields: Json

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
    def obstacle(self) -> str | None:
        """Why Drifter cannot stand in front of this server."""
        fields = self.fields
        if fields.get("enabled") is False or fields.get("disabled") is True:
            return "it is disabled"
        usual = "sse" if self.client == "Gemini" and self.url_key == "url" else None
        if (fields.get("type") or usual) in ("sse", "ws"):
            return "it uses the older SSE transport, or WebSocket; give it the server's Streamable HTTP URL"
        tables = [fields.get(key) or {} for key in ("env", self.headers_key)]
        well_formed = isinstance(fields.get("args", []), list) and all(isinstance(table, dict) for table in tables)
        if not (well_formed and isinstance(target := fields.get(self.url_key or "command"), str) and target):
            return "it has no command or URL that can be read"
        return None


class Found(Struct):
    entries: list[Entry] = []  # the project's own come first
    problems: list[str] = []


def _places(root: Path) -> Iterator[tuple[str, Path, tuple[str, ...]]]:
    home, usual = Path.home(), ("mcpServers",)
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home) / ".claude.json"
    apps = {"darwin": home / "Library/Application Support", "win32": Path(os.environ.get("APPDATA", home))}.get(
        sys.platform, Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    )
    for spelling in dict.fromkeys((str(root), root.as_posix())):
        yield "Claude Code", claude, ("projects", spelling, *usual)
    yield "Claude Code", root / ".mcp.json", usual
    yield "Claude Code", root / ".claude/mcp.json", usual
    for folder in (root, home):
        yield "Codex", (root / ".codex" if folder is root else codex.home()) / "config.toml", ("mcp_servers",)
        yield "Gemini", folder / ".gemini/settings.json", usual
        yield "Cursor", folder / ".cursor/mcp.json", usual
        yield "VS Code", root / ".vscode/mcp.json" if folder is root else apps / "Code/User/mcp.json", ("servers",)
    yield "Claude Code", claude, usual
    yield from (("VS Code", path, ("servers",)) for path in sorted(apps.glob("Code/User/profiles/*/mcp.json")))
    yield "Copilot", home / ".copilot/mcp-config.json", usual
    yield "Windsurf", home / ".codeium/windsurf/mcp_config.json", usual
    packaged = Path(os.environ.get("LOCALAPPDATA", home)).glob("Packages/Claude_*/LocalCache/Roaming")
    for folder in (apps, *packaged):
        yield "Claude Desktop", folder / "Claude/claude_desktop_config.json", usual


def entries_in(document: Any, client: str, path: Path, steps: tuple[str, ...]) -> list[Entry]:
    table = dig(document, *steps)
    items = table.items() if isinstance(table, dict) else ()
    return [Entry(client, path, (*steps, name), fields) for name, fields in items if isinstance(fields, dict)]


def discover(root: Path) -> Found:
    found, documents = Found(), dict[Path, Any]()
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
