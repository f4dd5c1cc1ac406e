"""`drifter diff`: the changes between two manifests, and the recorded calls that each bears on."""

from pathlib import Path

from msgspec import Struct

from drifter.base.errors import UsageError, choose
from drifter.config.project import Project
from drifter.mutate.change import Change, Kind, Severity
from drifter.mutate.diff import diff
from drifter.mutate.subject import Subject
from drifter.sources.manifests import live_tools, tools_from
from drifter.sources.recordings import every_fixture, find_sources, open_library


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
    changes = diff(before, after)
    changed, subjects = {change.tool for change in changes}, {}
    for task, library in libraries.items():
        names = (name for name in library.manifests if server in (None, name))
        subjects[task] = Subject(before, [call for name in names for call in library.samples(name, changed)])
    findings = []
    for change in changes:
        touched = {task: subject.touched(change) for task, subject in subjects.items()}
        finding = Finding.of(change)
        # `record` writes to the corpus as well, so the two counts overlap.
        finding.calls = max(touched.pop("", 0), sum(touched.values()))
        finding.tasks = [task for task, calls in touched.items() if calls]
        findings.append(finding)
    return ManifestDiff(sorted(findings, key=lambda one: ("breaking", "risky", "safe").index(one.severity)))
