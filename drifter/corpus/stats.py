"""What the corpus says of each tool: calls, failures, retries and latency."""

from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from drifter.corpus.files import Corpus
from drifter.trace.model import CALL, GET_PROMPT, Call, Manifest


class ToolUsage(Struct):
    server: str
    tool: str
    calls: int
    errors: int
    faults: int
    unanswered: int
    retries: int
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None


class ManifestChange(Struct):
    server: str
    at: datetime
    added: list[str]
    removed: list[str]
    changed: list[str]


class CorpusUsage(Struct):
    sessions: int
    tools: list[ToolUsage]
    never_used: dict[str, list[str]]
    manifest_changes: list[ManifestChange]
    problems: list[str]


def usage_of(corpus: Corpus) -> CorpusUsage:
    """A retry is a call to a tool whose previous call in the session failed."""
    calls: dict[tuple[str, str], list[Call]] = defaultdict(list)
    retries: dict[tuple[str, str], int] = defaultdict(int)
    latest: dict[str, Manifest] = {}
    changes = []
    for session in corpus.sessions:
        server, failed = session.header.server, dict[tuple[str, str], bool]()
        for call in session.calls:
            key = server, f"prompts/get {call.name}" if call.method == GET_PROMPT else call.name
            calls[key].append(call)
            retries[key] += failed.get(key, False)
            failed[key] = call.outcome != "ok"
        for _, manifest in session.manifests:
            if server in latest and latest[server] is not manifest and latest[server].by_name() != manifest.by_name():
                changes.append(_change(server, session.header.started, latest[server], manifest))
            latest[server] = manifest
    rows = [_row(*key, made, retries[key]) for key, made in calls.items()]
    used = {key for key, made in calls.items() if made[0].method == CALL}
    unused = {server: [name for name in latest[server].by_name() if (server, name) not in used] for server in latest}
    rows.sort(key=lambda row: (row.server, -row.calls, row.tool))
    return CorpusUsage(len(corpus.sessions), rows, unused, changes, corpus.problems)


def _row(server: str, tool: str, calls: list[Call], retries: int) -> ToolUsage:
    outcomes = [call.outcome for call in calls]
    times = sorted(call.ms for call in calls if call.outcome != "unanswered")
    p50, p95, p99 = (times[(len(times) * percent - 1) // 100] if times else None for percent in (50, 95, 99))
    errors, faults, unanswered = outcomes.count("error"), outcomes.count("fault"), outcomes.count("unanswered")
    return ToolUsage(server, tool, len(calls), errors, faults, unanswered, retries, p50, p95, p99)


def _change(server: str, at: datetime, before: Manifest, after: Manifest) -> ManifestChange:
    old, new = before.by_name(), after.by_name()
    changed = [name for name in old if name in new and old[name] != new[name]]
    return ManifestChange(server, at, sorted(new.keys() - old), sorted(old.keys() - new), changed)
