"""Getting a manifest from a file, a fixture or a running server."""

import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit

from drifter.base.errors import UsageError, choose
from drifter.base.values import Json
from drifter.config.launch import Launch
from drifter.config.project import Project
from drifter.config.secrets import scrubber_of
from drifter.fixture.reading import read_fixture
from drifter.fixture.scrubbing import scrubbed_manifest
from drifter.live.connect import connector
from drifter.live.manifest import fetch_manifest
from drifter.sandbox.pool import Pool, Sandboxes
from drifter.trace.model import Manifest
from drifter.upgrade.dumps import is_dump, read_dump


def launch_from(source: str, project: Project, server: str | None) -> Launch | None:
    """None if `source` is a file. A server takes the place of the config's, with its variables."""
    if _is_yaml(source) or _is_file(source):
        return None
    known = [entry.name for entry in project.config.servers]
    is_known = server in known or (server is None and len(known) == 1)
    old = project.launch(server) if is_known else Launch("", [], "", {}, {}, None)
    name = f"new {server}" if server else "given"
    if source.startswith(("http://", "https://")):
        # Headers hold credentials, which go to no other host than the one that they are for.
        headers = old.headers if urlsplit(old.url)[:2] == urlsplit(source)[:2] else {}
        return Launch(name, [], source, {}, headers, None, rules=project.rules)
    try:
        command = shlex.split(source if os.name == "posix" else source.replace("\\", "\\\\")) or [""]
    except ValueError as error:
        shown = scrubber_of(project).redactor.text(source)
        raise UsageError(f"`{shown}` is neither a file nor a command ({error}).") from None
    has_own_folder = is_known and bool(project.server(server).cwd)
    return Launch(name, command, "", old.env, {}, old.cwd if has_own_folder else None, rules=project.rules)


def manifest_from(source: str, project: Project, server: str | None = None, capabilities: Json = {}) -> Manifest:
    """`source` is a saved manifest, a folder of them, a fixture, a URL or a server's command line."""
    if launch := launch_from(source, project, server):
        return live_manifest(project, server, launch, capabilities)
    path = Path(source)
    if _is_yaml(source) and not is_dump(path):
        manifests = read_fixture(path).manifests
        return manifests[choose(f"server with a manifest in {path}", server, manifests, "--server")]
    return read_dump(path)


def live_manifest(
    project: Project, server: str | None, launch: Launch | None = None, capabilities: Json = {}
) -> Manifest:
    """Of the config's server, or of `launch` in its place. Even starting a server can write, so a folder is copied."""
    names = [entry.name for entry in project.config.servers]
    name = server or (names[0] if len(names) == 1 else "")
    launch = launch or project.launch(server)
    with Pool(project) as pool, Sandboxes(pool, {name: launch}, "labelled") as sandboxes:
        connect = sandboxes.connect(name) if sandboxes.would_copy(name) else connector(launch, "labelled")
        manifest = fetch_manifest(connect, launch.name, capabilities=capabilities)
    return scrubbed_manifest(manifest, scrubber_of(project, launch))


def _is_yaml(source: str) -> bool:
    return source.lower().endswith((".yaml", ".yml")) and (os.path.exists(source) or " " not in source)


def _is_file(source: str) -> bool:
    if source.lower().endswith(".json") and " " not in source and "://" not in source:
        return True
    is_a_program = os.path.isfile(source) and os.access(source, os.X_OK) and not source.lower().endswith(".json")
    return os.path.exists(source) and not is_a_program
