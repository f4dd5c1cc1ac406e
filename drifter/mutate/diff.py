"""Inferring the Patch between two real manifests."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from drifter.base.values import Json, part
from drifter.mutate.bounds import KEYWORDS, lost, new_ties
from drifter.mutate.change import Change, Severity
from drifter.mutate.similar import renamed_parameters, renamed_tools, terms
from drifter.trace.schema import Parameter, Path, alternatives, input_schema, variants

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


def diff(old_tools: list[Json], new_tools: list[Json]) -> list[Change]:
    old, new = ({tool["name"]: tool for tool in tools} for tools in (old_tools, new_tools))
    gone, came = [name for name in old if name not in new], [name for name in new if name not in old]
    changes = [change for name in came for change in _merges(new[name], gone)]
    changes = list({change.tool: change for change in changes}.values())
    gone = [name for name in gone if all(change.tool != name for change in changes)]
    came = [name for name in came if all(change.to != name for change in changes)]
    renamed = renamed_tools(old, new, gone, came) if gone and came else {}
    for name, tool in old.items():
        if name in renamed:
            changes.append(Change("tool_renamed", name, to=renamed[name]))
        elif name in gone:
            changes.append(Change("tool_removed", name))
        if (after := new.get(renamed.get(name, name), tool)) != tool:
            changes += _tool_changes(tool, after)
    added = [name for name in came if name not in renamed.values()]
    return changes + [Change("tool_added", name, severity="safe", value=new[name]) for name in added]


def _merges(tool: Json, gone: list[str]) -> list[Change]:
    """A new tool with a required choice whose values are what told several old names apart."""
    for one in Parameter.of(input_schema(tool)).children.values():
        found = [
            Change("tool_merged", name, to=tool["name"], detail=f"{one.name}: {action}", value={one.name: action})
            for action in (one.allowed if one.required else ())
            for name in gone
            if terms(action) and terms(action) <= terms(name) and terms(name) - terms(action) <= terms(tool["name"])
        ]
        if len(found) > 1:
            return found
    return []


def _tool_changes(old: Json, new: Json) -> Iterator[Change]:
    name = old["name"]
    if _reads_differently(old.get("description"), new.get("description")):
        yield Change("description_changed", name, severity="risky", value=new.get("description"))
    before, after = (part(tool, "annotations") for tool in (old, new))
    if hints := [hint for hint in _HINTS if before.get(hint) != after.get(hint)]:
        detail = ", ".join(f"{hint}: {after.get(hint, 'unset')}" for hint in hints)
        severity: Severity = "risky" if any(hint in before for hint in hints) else "safe"
        yield Change("annotation_changed", name, severity=severity, detail=detail, value=new.get("annotations"))
    yield from _output_changes(name, part(old, "outputSchema"), part(new, "outputSchema"))
    if input_schema(old) != input_schema(new):
        yield from _Inputs(name, Parameter.of(input_schema(old)), Parameter.of(input_schema(new))).changes()


def _reads_differently(old: Any, new: Any) -> bool:
    before, after = (unicodedata.normalize("NFC", str(text or "")).split() for text in (old, new))
    return before != after


def _output_changes(tool: str, old: Json, new: Json) -> Iterator[Change]:
    if old == new:
        return
    if not (old and new):
        yield Change("output_changed", tool, severity="risky" if old else "safe", value=new or None)
        return
    found = list(_Inputs(tool, Parameter.of(old), Parameter.of(new)).changes())
    for change in found:
        if change.kind == "parameter_renamed":
            yield Change("result_renamed", tool, at=change.at, to=change.to, severity="risky")
    if others := [change for change in found if change.kind not in ("parameter_renamed", "description_changed")]:
        loses = any(change.kind in ("parameter_removed", "parameter_moved", "widened") for change in others)
        backwards = _Inputs(tool, Parameter.of(new), Parameter.of(old)).changes()
        loses = loses or any(change.kind == "narrowed" for change in backwards)  # such as a value of another type
        detail = ", ".join(dict.fromkeys(change.path or "" for change in others))
        yield Change("output_changed", tool, severity="risky" if loses else "safe", detail=detail, value=new)


class _Inputs:
    def __init__(self, tool: str, old: Parameter, new: Parameter) -> None:
        self.tool, self.old, self.new = tool, old, new
        self._reachable = {one.path for one in old.descendants()}

    def changes(self) -> Iterator[Change]:
        moves = self._moves()
        for before, after in moves:
            yield Change("parameter_moved", self.tool, at=before.path, to=".".join(after.path), value=after.path)
            yield from self._compare(before, after)
        moved = frozenset(one.path[0] for pair in moves for one in pair)
        yield from self._children(self.old, self.new, moved)

    def _moves(self) -> list[tuple[Parameter, Parameter]]:
        """Parameters that keep their name while they go into a new object, or come out of one that is gone."""
        gone = [one for name, one in self.old.children.items() if name not in self.new.children]
        came = [one for name, one in self.new.children.items() if name not in self.old.children]
        nested = [
            (one, group.children[one.name]) for group in _objects(came) for one in gone if one.name in group.children
        ]
        freed = [
            (group.children[one.name], one) for group in _objects(gone) for one in came if one.name in group.children
        ]
        return list({before.path: (before, after) for before, after in nested + freed}.values())

    def _children(self, old: Parameter, new: Parameter, moved: frozenset[str] = frozenset()) -> Iterator[Change]:
        gone = [name for name in old.children if name not in new.children and name not in moved]
        came = [name for name in new.children if name not in old.children and name not in moved]
        renamed = renamed_parameters(old, new, gone, came) if gone and came else {}
        for before, after in renamed.items():
            yield Change("parameter_renamed", self.tool, at=(*old.path, before), to=after)
        if not renamed and (tie := new_ties(old, new)):
            yield Change("narrowed", self.tool, at=old.path, detail=tie)
        kept = {name: name for name in old.children if name in new.children}
        for before, after in (kept | renamed).items():
            if (*old.path, before) in self._reachable:
                yield from self._compare(old.children[before], new.children[after])
        gone = [name for name in gone if name not in renamed]
        if gone and old.path and _takes_anything(new):
            yield Change("widened", self.tool, at=old.path, severity="safe", detail="any properties")
        else:
            yield from (Change("parameter_removed", self.tool, at=(*old.path, name)) for name in gone)
        if old.children or not old.path or _takes_anything(old):
            taken = set(renamed.values())
            yield from (self._addition((*old.path, name), new.children[name]) for name in came if name not in taken)

    def _addition(self, path: Path, one: Parameter) -> Change:
        schema = {key: value for key, value in _plain(one).items() if key not in ("properties", "items", "required")}
        if one.required:
            return Change("required_added", self.tool, at=path, severity=_if_required(one), value=schema)
        return Change("parameter_added", self.tool, at=path, severity="safe", value=schema)

    def _compare(self, old: Parameter, new: Parameter) -> Iterator[Change]:
        at = old.path
        if new.required and not old.required:
            yield Change("required_added", self.tool, at=at, severity=_if_required(new))
        if reason := lost(old, new):
            keywords = {key: value for key, value in _plain(new).items() if key in KEYWORDS}
            yield Change("narrowed", self.tool, at=at, detail=reason, value=keywords)
        elif lost(new, old) or (old.required and not new.required):
            yield Change("widened", self.tool, at=at, severity="safe")
        before, after = old.get("default"), new.get("default")
        if None not in (before, after) and before != after:
            yield Change("default_changed", self.tool, at=at, detail=f"{before} is now {after}", value=after)
        if _reads_differently(old.description, new.description):
            yield Change("description_changed", self.tool, at=at, severity="risky", value=new.description)
        if new.children or _takes_anything(new):
            yield from self._children(old, new)


def _objects(candidates: list[Parameter]) -> list[Parameter]:
    return [one for one in candidates if one.children and "array" not in one.types]


def _plain(one: Parameter) -> Json:
    forms = alternatives(one.root, one.schemas[0]) or [{}]
    return forms[0] if len(forms) == 1 else {key: value for key, value in forms[0].items() if key not in KEYWORDS}


def _if_required(one: Parameter) -> Severity:
    """A server fills in a default even where its schema lists the parameter as required."""
    return "risky" if one.has_default else "breaking"


def _takes_anything(one: Parameter) -> bool:
    forms = variants(one.root, one.schemas, items=True)
    objects = [form for form in forms if form.get("type") == "object" or not form.keys() - {"description", "title"}]
    return any(not form.get("properties") and form.get("additionalProperties") is not False for form in objects)
