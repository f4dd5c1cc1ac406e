"""How far old results can stand in for a new server's, where those were not seen. Pure."""

from typing import Any, NamedTuple

from drifter.base.values import Json, part
from drifter.mutate.apply import edited
from drifter.mutate.change import Change, ResultRenamed
from drifter.mutate.patch import Patch, objects_at
from drifter.mutate.subject import Subject
from drifter.schema.parameters import Parameter
from drifter.schema.validate import Validator


class Fitted(NamedTuple):
    tools: list[Json]
    unfit: list[str]  # tools whose recorded results hold something that the new ones will not


def fitted(patch: Patch, subject: Subject, seen: set[str]) -> Fitted:
    """A tool whose old results break its new output schema is served without one, or clients would refuse them.

    Those whose new results were `seen` are served as they are.
    """
    served, unfit = dict(patch.served), []
    for name, calls in subject.by_tool.items():
        successor = patch.forward(name, {})[0]
        if name in seen or successor not in served or name not in patch.originals:
            continue
        old, new = _old_output(patch, name), part(served, successor, "outputSchema")
        results = [part(patch.result(name, call.result), "structuredContent") for call in calls if call.result]
        if old and not new and any(results):
            unfit.append(name)
        if not new or new == old:
            continue
        if not all(map(Validator.of(new).accepts, results)):
            served[successor] = {key: value for key, value in served[successor].items() if key != "outputSchema"}
        if any(_loses_something(result, old, new) for result in results if result):
            unfit.append(name)
    return Fitted([served[tool["name"]] for tool in patch.tools], unfit)


def _old_output(patch: Patch, name: str) -> Json:
    """The recorded output schema, with its keys under their new names."""
    renames: list[Change] = [*patch.changes_to(name, ResultRenamed)]
    return part(edited(patch.originals[name], renames), "outputSchema")


def _loses_something(result: Json, old: Json, new: Json) -> bool:
    """Whether the new server would give less than this result, or other values. That it gives more is no loss."""
    if Validator.of(old).accepts(result) and not Validator.of(_asking_nothing(new)).accepts(result):
        return True
    before, after = ({parameter.path for parameter in Parameter.of(schema).descendants()} for schema in (old, new))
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
