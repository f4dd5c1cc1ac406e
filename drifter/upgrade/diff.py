"""`drifter diff`: the changes between two manifests, and the recorded calls that each bears on."""

from pathlib import Path

from msgspec import Struct

from drifter.base.errors import UsageError, choose
from drifter.config.project import Project
from drifter.fixture.store import every_fixture
from drifter.mutate.change import Change, Severity
from drifter.mutate.diff import diff_manifests
from drifter.mutate.limits import size_in_tokens
from drifter.mutate.subject import Subject
from drifter.recordings.finding import find_sources
from drifter.recordings.opening import open_library
from drifter.upgrade.manifests import live_manifest, manifest_from
from drifter.upgrade.old_names import places_of


class ListedChange(Struct):
    kind: str
    tool: str
    path: str | None
    to: str | None
    severity: Severity
    text: str
    calls: int = 0
    tasks: list[str] = []
    places: list[str] = []  # where the project still has the old name, each as file:line

    @classmethod
    def of(cls, change: Change) -> "ListedChange":
        return cls(change.kind, change.tool, change.path, change.to, change.severity, str(change))


class ManifestDiff(Struct, omit_defaults=True):
    changes: list[ListedChange]
    tokens: tuple[int, int] | None = None  # the size of the manifest before and after, as an estimate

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
        before = recorded[server].manifests[server]
    else:
        before = manifest_from(old, project, server)
    if new:
        after = manifest_from(new, project, server, before.capabilities)
    else:
        after = live_manifest(project, server, capabilities=before.capabilities)
    switched_on = {name for library in libraries.values() for own in library.switched_on.values() for name in own}
    # A saved list of tools says nothing of instructions.
    says_instructions = all(manifest.info or manifest.instructions is not None for manifest in (before, after))
    changes = diff_manifests(before, after, switched_on, server or "", says_instructions=says_instructions)
    changed, subjects = {change.tool for change in changes}, {}
    for task, library in libraries.items():
        names = (name for name in library.manifests if server in (None, name))
        subjects[task] = Subject(before.tools, [call for name in names for call in library.samples(name, changed)])
    places = places_of(changes, project.folders.root, [project.folders.fixtures]) if project.path else {}
    findings = []
    for change in changes:
        touched = {task: subject.touched(change) for task, subject in subjects.items()}
        finding = ListedChange.of(change)
        # `record` writes to the corpus as well, so the two counts overlap.
        finding.calls = max(touched.pop("", 0), sum(touched.values()))
        finding.tasks = [task for task, calls in touched.items() if calls]
        finding.places = places.get(change.id, [])
        findings.append(finding)
    findings.sort(key=lambda one: ("breaking", "risky", "safe").index(one.severity))
    return ManifestDiff(findings, (size_in_tokens(before.tools), size_in_tokens(after.tools)) if findings else None)
