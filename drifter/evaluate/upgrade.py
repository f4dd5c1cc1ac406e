"""A real new manifest as a candidate, and how far the old recordings can stand in for its server. Pure."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from drifter.base.text import count, quoted
from drifter.base.values import Json, part
from drifter.mutate.apply import edited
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
    served, unfit = dict(patch.served), []
    for name, calls in subject.by_tool.items():
        successor = patch.forward(name, {})[0]
        old, new = _old_output(patch, name), part(patch.served, successor, "outputSchema")
        if not new or new == old:
            continue
        results = [part(patch.result(name, call.result), "structuredContent") for call in calls if call.result]
        if not all(map(Validator.of(new).accepts, results)):
            served[successor] = {key: value for key, value in served[successor].items() if key != "outputSchema"}
        if any(_loses_something(result, old, new) for result in results if result):
            unfit.append(name)
    untestable = f"the recorded results of {quoted(unfit)} do not fit the new output schema" if unfit else ""
    notes = [_overview(patch.changes, subject), *_unmappable(patch, subject)]
    notes += [f"Cannot be mapped: {untestable}. This run can find a regression, but cannot pass."] if unfit else []
    return Upgrade(Patch(subject.tools, patch.changes, list(served.values())), notes, untestable)


def _old_output(patch: Patch, name: str) -> Json:
    """The recorded output schema, with its keys under their new names."""
    renames = [change for change in patch.changes if (change.tool, change.kind) == (name, "result_renamed")]
    return part(edited(patch.originals[name], renames), "outputSchema")


def _loses_something(result: Json, old: Json, new: Json) -> bool:
    """Whether the new server would give less than this result, or other values. That it gives more is no loss."""
    if Validator.of(old).accepts(result) and not Validator.of(_asking_nothing(new)).accepts(result):
        return True
    before, after = ({one.path for one in Parameter.of(schema).descendants()} for schema in (old, new))
    before = before if old or not after else {(key,) for key in result}
    return any(path[-1] in holder for path in before - after for holder in objects_at(result, path[:-1]))


def _asking_nothing(schema: Any) -> Any:
    """The schema with no key required. Branches may then overlap, so one that fits is enough."""
    if isinstance(schema, list):
        return [_asking_nothing(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = ((key, value) for key, value in schema.items() if key != "required" or not isinstance(value, list))
    return {"anyOf" if key == "oneOf" else key: _asking_nothing(value) for key, value in kept}


def _overview(changes: list[Change], subject: Subject) -> str:
    if not changes:
        return "The upgrade changes nothing in the tools."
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
