"""Getting a manifest from a file, a fixture or a running server."""

import os
import shlex
from collections import Counter
from pathlib import Path

from drifter.base import jsonfile
from drifter.base.errors import UsageError, choose
from drifter.base.values import Json, dig
from drifter.config.launch import Launch
from drifter.config.project import Project
from drifter.record.live import fetch_manifest
from drifter.sources.live import connector
from drifter.sources.recordings import scrubber_of
from drifter.trace.fixture import read_fixture


def tools_from(source: str, project: Project, server: str | None = None) -> list[Json]:
    """`source` is a manifest file, a fixture, a URL or a server's command line."""
    path = Path(source)
    if path.suffix.lower() in (".yaml", ".yml") and (os.path.exists(source) or " " not in source):
        manifests = read_fixture(path).manifests
        return manifests[choose(f"server with a manifest in {path}", server, manifests, "--server")].tools
    if path.suffix.lower() == ".json" and (os.path.exists(source) or " " not in source):
        return _manifest_file(path)
    if os.path.exists(source) and not (os.path.isfile(source) and os.access(source, os.X_OK)):
        return _manifest_file(path)
    is_url = source.startswith(("http://", "https://"))
    try:
        command = [] if is_url else shlex.split(source, posix=os.name == "posix") or [""]
    except ValueError as error:
        raise UsageError(f"`{source}` is neither a file nor a command ({error}).") from None
    known = [entry.name for entry in project.config.servers]
    env = project.launch(server).env if server in known or (server is None and len(known) == 1) else {}
    return live_tools(
        Launch(f"new {server}" if server else "given", command, source if is_url else "", env, {}, None), project
    )


def live_tools(launch: Launch, project: Project) -> list[Json]:
    manifest = fetch_manifest(connector(launch, "labelled"), launch.name)
    found: list[Json] = scrubber_of(project).scrub_manifest(manifest.tools)
    return found


def _manifest_file(path: Path) -> list[Json]:
    try:
        found = jsonfile.read(path)
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}. Save a server's tools/list result as it came.") from None
    for key in ("result", "tools"):
        found = found.get(key, found) if isinstance(found, dict) else found
    if not (isinstance(found, list) and all(isinstance(dig(tool, "name"), str) for tool in found)):
        raise UsageError(f'{path} is not a manifest. It should be {{"tools": [{{"name": ...}}, ...]}}.')
    for name, times in Counter(tool["name"] for tool in found).items():
        if times > 1:
            raise UsageError(f"{path} has {times} tools named `{name}`. Keep one.")
    return found
