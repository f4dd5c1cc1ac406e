"""Getting a manifest from a file, a fixture or a running server, and showing how two differ."""

import difflib
import json
import os
import shlex
from pathlib import Path

from msgspec import Struct

from drifter.base.errors import UsageError, choose
from drifter.base.files import read_bytes
from drifter.base.yamlfile import MAX_DEPTH, dump
from drifter.config.launch import Launch
from drifter.config.project import Project
from drifter.evaluate.live import connector
from drifter.evaluate.sources import every_fixture, find_sources, open_library, scrubber_of
from drifter.mutate.change import Change, Kind, Severity
from drifter.mutate.diff import diff
from drifter.mutate.subject import Subject
from drifter.record.live import fetch_manifest
from drifter.trace.fixture import read_fixture
from drifter.trace.model import Json, leaves


class Finding(Struct):
    kind: Kind
    tool: str
    path: str | None
    to: str | None
    severity: Severity
    text: str
    calls: int = 0
    tasks: list[str] = []

    @classmethod
    def of(cls, change: Change) -> "Finding":
        return cls(change.kind, change.tool, change.path, change.to, change.severity, str(change))


class ManifestDiff(Struct):
    changes: list[Finding]

    @property
    def breaks(self) -> bool:
        return any(change.severity == "breaking" for change in self.changes)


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
    return live_tools(Launch(server or "given", command, source if is_url else "", env, {}, None), project)


def live_tools(launch: Launch, project: Project) -> list[Json]:
    found: list[Json] = scrubber_of(project).scrub_manifest(fetch_manifest(connector(launch), launch.name).tools)
    return found


def _manifest_file(path: Path) -> list[Json]:
    try:
        found = json.loads(read_bytes(path))
        deepest = max((len(steps) for steps, _ in leaves(found)), default=0)
    except ValueError as error:
        raise UsageError(f"{path} is not JSON: {error}. Save a server's tools/list result as it came.") from None
    except RecursionError:
        deepest = MAX_DEPTH + 1
    if deepest > MAX_DEPTH:
        raise UsageError(f"{path} nests deeper than the limit of {MAX_DEPTH} levels.")
    for key in ("result", "tools"):
        found = found.get(key, found) if isinstance(found, dict) else found
    if not isinstance(found, list) or not all(
        isinstance(tool, dict) and isinstance(tool.get("name"), str) for tool in found
    ):
        raise UsageError(f'{path} is not a manifest. It should be {{"tools": [{{"name": ...}}, ...]}}.')
    if len({tool["name"] for tool in found}) < len(found):
        raise UsageError(f"{path} has two tools of the same name. Keep one.")
    return found


def compare(project: Project, old: str | None, new: str | None, server: str | None) -> ManifestDiff:
    """Without `old` the recorded manifest is used, and without `new` the live one."""
    sources = {Path(name).stem: find_sources(project, [name]) for name in every_fixture(project)}
    sources[""] = find_sources(project, [])
    libraries = {task: open_library(project, found) for task, found in sources.items() if found.servers}
    if old is None:
        recorded = {name: library for library in reversed(libraries.values()) for name in library.manifests}
        if not recorded:
            raise UsageError("Nothing is recorded to compare with. Give OLD and NEW, or run `drifter record` first.")
        server = choose("recorded server", server, recorded, "--server")
        before = recorded[server].manifests[server].tools
    else:
        before = tools_from(old, project, server)
    after = tools_from(new, project, server) if new else live_tools(project.launch(server), project)
    subjects = {
        task: Subject(
            before, [call for name in library.manifests if server in (None, name) for call in library.samples(name)]
        )
        for task, library in libraries.items()
    }
    findings = []
    for change in diff(before, after):
        touched = {task: subject.touched(change) for task, subject in subjects.items()}
        finding = Finding.of(change)
        # `record` writes to the corpus as well, so the two counts overlap.
        finding.calls = max(touched.pop("", 0), sum(touched.values()))
        finding.tasks = [task for task, calls in touched.items() if calls]
        findings.append(finding)
    return ManifestDiff(sorted(findings, key=lambda one: ("breaking", "risky", "safe").index(one.severity)))


def diff_lines(old: list[Json], new: list[Json], changes: list[Change]) -> list[str]:
    """A unified diff, tool by tool, of those that the changes touch."""
    before, after = ({tool["name"]: tool for tool in tools} for tools in (old, new))
    names = {change.tool: change.tool for change in changes}
    names |= {change.tool: change.to or "" for change in changes if change.kind in ("tool_renamed", "tool_merged")}
    lines = []
    for was, now in names.items():
        first, second = [
            dump(json.loads(json.dumps(tool))).splitlines() if tool else []
            for tool in (before.get(was), after.pop(now, None))
        ]
        body = list(difflib.unified_diff(first, second, n=2, lineterm=""))[3:]
        lines += [f"@@ {was}", *("  ..." if line.startswith("@@") else line for line in body)] if body else []
    return lines
