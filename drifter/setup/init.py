"""`drifter init`: a first drifter.yaml from the clients' own configs, and the edits that wire them to `observe`."""

import sys
import sysconfig
import time
from pathlib import Path
from shutil import which

from msgspec import Struct

from drifter.agents import wiring
from drifter.agents.adopt import Adoption
from drifter.agents.clients import Entry, Found
from drifter.agents.launch import installed_preset
from drifter.base.errors import UsageError
from drifter.base.files import private_folder, read_text, write_atomically
from drifter.base.values import Json
from drifter.base.yamlfile import dump
from drifter.config.locate import Folders

_NO_AGENT = """\
# No known client is installed. Say how to start your agent:
# agent:
#   command: [python, agent.py, "{task.prompt}"]   # speaks MCP on its stdin and stdout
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


def write_config(path: Path, found: Found, setup: Setup) -> None:
    if found.problems and not found.entries:
        raise UsageError(f"{' '.join(found.problems)} No server was found, and nothing was written.")
    servers: dict[str, Json] = {}
    for entry in map(_unwired, found.entries):
        if entry.obstacle:
            setup.notes.append(f"`{entry.name}` in {entry.path} was left out: {entry.obstacle}.")
        elif entry.name not in servers:
            adoption = Adoption(entry)
            servers[entry.name] = adoption.server
            setup.variables += adoption.variables
            if "envFile" in entry.fields:
                setup.notes.append(f"`{entry.name}` has an `envFile`. Set its variables, or list them under `env`.")
        elif _shown(entry) != _shown(_first_named(found, entry.name)):
            setup.notes.append(f"`{entry.name}` in {entry.path} was left out: another server has that name.")
    setup.servers, setup.agent, setup.written = list(servers), installed_preset(), True
    listed = dump({"servers": list(servers.values())}) if servers else _NO_SERVERS
    agent = dump({"agent": {"preset": setup.agent}}) if setup.agent else _NO_AGENT
    if path.exists():
        kept = private_folder(Folders.at(path.parent).store) / "replaced" / f"drifter-{time.time_ns()}.yaml"
        write_atomically(kept, path.read_bytes())
        setup.notes.append(f"The old config is in {kept}.")
    write_atomically(path, f"version: 1\n\n{listed}\n{agent}", mode=0o644)


class FileEdit(Struct):
    path: Path
    before: str
    after: str
    summary: list[str]  # as a diff, without secrets

    def apply(self) -> None:
        if read_text(self.path, verbatim=True) != self.before:
            raise UsageError(f"{self.path} has changed in the meantime, and was left alone. Repeat the command.")
        write_atomically(self.path, self.after)


def plan_edits(found: Found, config: Path, servers: list[str] | None, setup: Setup) -> list[FileEdit]:
    """Wires the entries for these servers or, given None, unwires this project's."""
    edits: dict[Path, FileEdit] = {}
    for entry in found.entries:
        named = _wired_to(entry)
        # An entry of a project that has since moved or gone is anyone's to undo or take over.
        undo = named is not None and (not named.exists() or (named == config and servers is None))
        wanted = entry.name in (servers or ()) and (undo or "observe" not in (entry.fields.get("args") or ()))
        if not (wanted or (undo and servers is None)):
            continue
        plain = _unwired(entry)
        if wanted and (reason := _obstacle(plain, found)):
            setup.notes.append(f"`{entry.name}` in {entry.path} was not wired: {reason}.")
            continue
        text = read_text(entry.path, verbatim=True)
        edit = edits.setdefault(entry.path, FileEdit(entry.path, text, text, []))
        edit.after = wiring.unwire(edit.after, entry) if undo else edit.after
        if wanted:
            observe = [*_drifter(), "observe", "--config", str(config), "--server", entry.name]
            edit.after = wiring.wire(edit.after, plain, observe)
        edit.summary += [f"@@ {entry.name}", f"-{_shown(entry)}", f"+{_shown(wiring.as_written(edit.after, entry))}"]
    return list(edits.values())


def _wired_to(entry: Entry) -> Path | None:
    arguments = entry.fields.get("args") or []
    return (
        Path(arguments[arguments.index("--config") + 1]) if wiring.is_wired(entry) and "--config" in arguments else None
    )


def _unwired(entry: Entry) -> Entry:
    return (
        wiring.as_written(wiring.unwire(read_text(entry.path, verbatim=True), entry), entry)
        if wiring.is_wired(entry)
        else entry
    )


def _first_named(found: Found, name: str) -> Entry:
    return next(entry for entry in map(_unwired, found.entries) if entry.name == name and not entry.obstacle)


def _obstacle(entry: Entry, found: Found) -> str | None:
    if reason := wiring.cannot_wire(entry):
        return reason
    return None if _shown(entry) == _shown(_first_named(found, entry.name)) else "another server has that name"


def _shown(entry: Entry) -> str:
    """The entry on one line, with each secret as a variable."""
    server = Adoption(entry, as_written=True).server
    tables = [f"({key}: {', '.join(server[key])})" for key in ("env", "headers") if key in server]
    return " ".join([*(server.get("command") or [server["url"]]), *tables])


def _drifter() -> list[str]:
    """By its full path, since a client may start servers with a bare PATH."""
    script = which("drifter", path=sysconfig.get_path("scripts"))
    return [script] if script else [sys.executable, "-P", "-m", "drifter"]
