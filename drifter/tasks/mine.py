"""Finding the workflows that recur in recordings, and the assertions that held in them."""

from collections import defaultdict
from itertools import groupby, pairwise
from pathlib import Path

from msgspec import Struct

from drifter.base.text import first_unused, slug
from drifter.config.model import Assertions, Task
from drifter.config.project import Project
from drifter.fixture.reading import read_fixture
from drifter.fixture.store import every_fixture
from drifter.recordings.finding import find_sources
from drifter.recordings.opening import classifier_of
from drifter.trace.model import CALL, Call, Manifest, result_keys

LONGEST, MOST = 8, 20
_ENVELOPE = ("content", "structuredContent", "_meta")
type Workflow = tuple[tuple[str, str], ...]  # of servers and tools


class Proposal(Struct):
    task: Task
    steps: list[str]
    sessions: int


def propose(project: Project, server: str | None) -> list[Proposal]:
    """Fixtures that have no task come first, since their prompts are known."""
    corpus = find_sources(project, []).corpus.sessions
    manifests = {session.header.server: session.manifests[-1][1] for session in corpus if session.manifests}
    sessions = [session.calls for session in corpus if session.header.boundary != "run"]  # those are in fixtures too
    proposals, known = [], {task.id for task in project.config.tasks}
    for path in map(Path, every_fixture(project)):
        fixture = read_fixture(path)
        manifests |= fixture.manifests
        own = [_of(recording.calls, server) for recording in fixture.recordings if recording.complete]
        sessions += own
        if path.stem not in known and own and (common := _common(own)):
            proposals.append(_proposal(project, path.stem, fixture.prompt or "", common, own, manifests))
    sessions = [_of(calls, server) for calls in sessions]
    for workflow, holders in _recurring([_workflow(calls) for calls in sessions]):
        name = first_unused(
            slug(f"{workflow[0][1]} to {workflow[-1][1]}", 60), {proposal.task.id for proposal in proposals}
        )
        proposals.append(_proposal(project, name, "", workflow, [sessions[index] for index in holders], manifests))
    covered = [{pattern.tool for pattern in task.assertions.required} for task in project.config.tasks]
    return [
        proposal
        for proposal in proposals
        if proposal.task.id not in known and set(proposal.task.assertions.calls) not in covered
    ]


def _of(calls: list[Call], server: str | None) -> list[Call]:
    return [call for call in calls if call.method == CALL and server in (None, call.server)]


def _workflow(calls: list[Call]) -> Workflow:
    return tuple(step for step, _ in groupby((call.server, call.name) for call in calls if call.outcome == "ok"))


def _common(sessions: list[list[Call]]) -> Workflow:
    first, *rest = map(_workflow, sessions)
    return tuple(step for step in dict.fromkeys(first) if all(step in other for other in rest))


def _recurring(workflows: list[Workflow]) -> list[tuple[Workflow, set[int]]]:
    """Runs of steps that two or more sessions share, less those that mostly occur inside a longer one."""
    holders: dict[Workflow, set[int]] = defaultdict(set)
    for index, steps in enumerate(workflows):
        for start in range(len(steps)):
            for stop in range(start + 2, min(start + LONGEST, len(steps)) + 1):
                holders[steps[start:stop]].add(index)
    shared = [(workflow, seen) for workflow, seen in holders.items() if len(seen) > 1 and len(set(workflow)) > 1]
    kept: list[tuple[Workflow, set[int]]] = []
    for workflow, seen in sorted(shared, key=lambda item: (-len(item[1]) * len(set(item[0])), len(item[0]), item[0])):
        overlaps = (
            len(set(workflow) & set(other)) > 1 and 2 * len(seen & theirs) > len(seen) for other, theirs in kept
        )
        if len(kept) < MOST and not any(overlaps):
            kept.append((workflow, seen))
    return kept


def _proposal(
    project: Project,
    name: str,
    prompt: str,
    workflow: Workflow,
    sessions: list[list[Call]],
    manifests: dict[str, Manifest],
) -> Proposal:
    steps = [tool for _, tool in workflow]
    tools, servers = list(dict.fromkeys(steps)), list(dict.fromkeys(server for server, _ in workflow))
    orders = [[call.name for call in calls if call.outcome == "ok"] for calls in sessions]
    called = {call.name for calls in sessions for call in calls}
    offered = [(server, tool) for server in servers for tool in manifests.get(server, Manifest()).tools]
    risks = {tool["name"]: classifier_of(project).classify(server, tool["name"], tool).risk for server, tool in offered}
    keys = {tool: _common_keys([call for calls in sessions for call in calls if call.name == tool]) for tool in tools}
    assertions = Assertions(
        calls=[*tools],
        calls_before=[(a, b) for a, b in pairwise(tools) if all(order.index(a) < order.index(b) for order in orders)],
        never_calls=[tool for tool, risk in risks.items() if risk == "destructive" and tool not in called],
        no_errors=all(call.outcome == "ok" for calls in sessions for call in calls),
        result_has_keys={tool: found for tool, found in keys.items() if found},
    )
    configured = [entry.name for entry in project.config.servers]
    own = [server for server in servers if server in configured] if len(configured) > 1 else []
    return Proposal(Task(name, prompt, servers=own, assertions=assertions), steps, len(sessions))


def _common_keys(calls: list[Call]) -> list[str]:
    found = []
    for result in (call.result or {} for call in calls if call.outcome == "ok"):
        shaped = [block["json"] for block in result.get("content", []) if isinstance(block.get("json"), dict)]
        found.append([*result_keys(result), *(key for shape in shaped for key in shape)])
    plain = (key for key in dict.fromkeys(found[0]) if key not in _ENVELOPE and not key.startswith("#"))
    return [key for key in plain if all(key in other for other in found)][:5]
