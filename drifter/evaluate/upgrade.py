"""A real new manifest as a candidate, and how far the old recordings can stand in for its server. Pure."""

from collections.abc import Iterator
from typing import NamedTuple

from drifter.base.text import count
from drifter.base.values import Json, part
from drifter.mutate.change import Change
from drifter.mutate.diff import diff
from drifter.mutate.patch import Patch, objects_at
from drifter.mutate.subject import Subject
from drifter.trace.schema import Parameter
from drifter.trace.validate import Validator

_MOST_LISTED = 5


class Upgrade(NamedTuple):
    patch: Patch
    notes: list[str]
    untestable: str


def upgrade_to(tools: list[Json], subject: Subject) -> Upgrade:
    """A tool whose recorded results break its new output schema is served without one, or clients would refuse them."""
    patch = Patch(subject.tools, diff(subject.tools, tools), tools)
    outputs = [change for change in patch.changes if change.kind == "output_changed" and change.value]
    refused = [change for change in outputs if _refuses_a_result(patch, subject, change)]
    risky = (change for change in outputs if change.severity == "risky")
    lacking = [change for change in risky if change in refused or _drops_a_key(patch, subject, change)]
    unchecked = {patch.forward(change.tool, {})[0] for change in refused}
    served = [_without_output_schema(tool) if tool["name"] in unchecked else tool for tool in tools]
    notes = [_overview(patch.changes, subject), *_unmappable(patch, subject)]
    untestable = f"{lacking[0]}, which its recorded results do not fit" if lacking else ""
    notes += [f"Cannot be mapped: {untestable}. This run can find a regression, but cannot pass."] if lacking else []
    return Upgrade(Patch(subject.tools, patch.changes, served), notes, untestable)


def _without_output_schema(tool: Json) -> Json:
    return {key: value for key, value in tool.items() if key != "outputSchema"}


def _results(patch: Patch, subject: Subject, change: Change) -> list[Json]:
    calls = subject.by_tool.get(change.tool, ())
    return [part(patch.result(call.name, call.result), "structuredContent") for call in calls if call.result]


def _refuses_a_result(patch: Patch, subject: Subject, change: Change) -> bool:
    return not all(map(Validator.of(change.value).accepts, _results(patch, subject, change)))


def _drops_a_key(patch: Patch, subject: Subject, change: Change) -> bool:
    schemas = part(patch.originals[change.tool], "outputSchema"), change.value
    old, new = ({one.path for one in Parameter.of(schema).descendants()} for schema in schemas)
    results = _results(patch, subject, change)
    return any(path[-1] in holder for path in old - new for holder in objects_at(results, path[:-1]))


def _overview(changes: list[Change], subject: Subject) -> str:
    felt = [change for change in changes if change.severity != "safe" and subject.touched(change)]
    felt.sort(key=lambda change: (change.severity != "breaking", change.kind == "description_changed"))
    if not felt:
        return f"The upgrade has {count(len(changes), 'change')}, and nothing risky in the tools that the task uses."
    listed = [*map(str, felt[:_MOST_LISTED]), *([f"{len(felt) - _MOST_LISTED} more"] if felt[_MOST_LISTED:] else [])]
    return f"The upgrade has {count(len(changes), 'change')}. In the tools that the task uses: {'; '.join(listed)}."


def _unmappable(patch: Patch, subject: Subject) -> Iterator[str]:
    """Changes after which a recorded call cannot be made at all, so that a failure may be the recording's."""
    for change in patch.changes:
        lost = subject.touched(change) if change.kind in ("tool_removed", "parameter_removed") else 0
        if change.kind in ("required_added", "narrowed"):
            lost = sum(_refuses_call(patch, change, call.arguments) for call in subject.by_tool.get(change.tool, ()))
        if lost:
            yield f"Cannot be mapped: {change}, and that bears on {lost} of the recorded calls."


def _refuses_call(patch: Patch, change: Change, recorded: Json) -> bool:
    name, arguments = patch.forward(change.tool, recorded)
    violations = Validator.of(patch.schemas(name, change.tool)[0]).violations(arguments) if name in patch.served else []
    return any("".join(change.at[-1:]) in one.message for one in violations)
