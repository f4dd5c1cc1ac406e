"""Inferring the Patch between two real manifests."""

import json
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from drifter.base.values import Json
from drifter.mutate.bounds import KEYWORDS, lost, new_ties
from drifter.mutate.change import (
    AnnotationChanged,
    Change,
    DefaultChanged,
    DescriptionChanged,
    InstructionsChanged,
    Narrowed,
    OutputChanged,
    ParameterAdded,
    ParameterMoved,
    ParameterRemoved,
    ParameterRenamed,
    RequiredAdded,
    ResultRenamed,
    SchemaChanged,
    Severity,
    ToolAdded,
    ToolMerged,
    ToolRemoved,
    ToolRenamed,
    UnitChanged,
    Widened,
)
from drifter.mutate.limits import refusals
from drifter.mutate.residue import unexplained_fields, unexplained_keywords
from drifter.mutate.similar import Pairs, renamed_parameters, renamed_tools, terms
from drifter.mutate.units import names_its_unit, unit_of
from drifter.schema.parameters import Parameter, Path
from drifter.schema.references import alternatives, variants
from drifter.trace.model import Manifest
from drifter.trace.tool import Tool

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
# In an output schema, these may take from a result what an agent relied on.
_LOSSES = (ParameterRemoved, ParameterMoved, Widened, UnitChanged, SchemaChanged)


def diff_manifests(
    old: Manifest, new: Manifest, switched_on: Collection[str] = (), server: str = "", *, says_instructions: bool = True
) -> list[Change]:
    """A tool that a call `switched_on` is not gone for being absent from a first listing."""
    listed = new.by_name()
    changes = diff([tool for tool in old.tools if tool["name"] in listed or tool["name"] not in switched_on], new.tools)
    if says_instructions and _reads_differently(old.instructions, new.instructions):
        changes.append(InstructionsChanged("", severity="risky", text=new.instructions))
    already = refusals(old.tools, server)
    return changes + [refusal for refusal in refusals(new.tools, server) if refusal not in already]


def diff(old_tools: Iterable[Json], new_tools: Iterable[Json]) -> list[Change]:
    old = {tool.name: tool for tool in map(Tool, old_tools)}
    new = {tool.name: tool for tool in map(Tool, new_tools)}
    gone = [name for name in old if name not in new]
    came = [name for name in new if name not in old]
    merges = {merge.tool: merge for name in came for merge in _merges(new[name], gone)}
    gone = [name for name in gone if name not in merges]
    came = [name for name in came if all(merge.to != name for merge in merges.values())]
    changes: list[Change] = list(merges.values())
    renamed, perhaps = renamed_tools(old, new, gone, came) if gone and came else Pairs({}, {})
    for name, tool in old.items():
        if name in renamed:
            changes.append(ToolRenamed(name, to=renamed[name]))
        elif name in gone:
            changes.append(ToolRemoved(name, detail=_perhaps(perhaps.get(name))))
        if (after := new.get(renamed.get(name, name), tool)) != tool:
            changes += _tool_changes(tool, after)
    added = [name for name in came if name not in renamed.values()]
    return changes + [ToolAdded(name, severity="safe", definition=new[name]) for name in added]


def _perhaps(successor: str | None) -> str:
    return f"perhaps renamed to `{successor}`" if successor else ""


def _merges(tool: Tool, gone: list[str]) -> list[ToolMerged]:
    """A new tool with a required choice whose values are what told several old names apart."""
    for choice in Parameter.of(tool.input_schema).children.values():
        merges = [
            ToolMerged(name, to=tool.name, detail=f"{choice.name}: {action}", picked_by={choice.name: action})
            for action in choice.allowed
            for name in gone
            if terms(action) and terms(action) <= terms(name) and terms(name) - terms(action) <= terms(tool.name)
        ]
        if choice.required and len(merges) > 1:
            return merges
    return []


def _tool_changes(old: Tool, new: Tool) -> Iterator[Change]:
    name = old.name
    if _reads_differently(old.get("description"), new.get("description")):
        yield DescriptionChanged(name, severity="risky", text=new.get("description"))
    before, after = old.annotations, new.annotations
    if hints := [hint for hint in _HINTS if before.get(hint) != after.get(hint)]:
        detail = ", ".join(f"{hint}: {after.get(hint, 'unset')}" for hint in hints)
        severity: Severity = "risky" if any(hint in before for hint in hints) else "safe"
        yield AnnotationChanged(name, severity=severity, detail=detail, annotations=new.get("annotations"))
    if fields := unexplained_fields(old, new):
        yield SchemaChanged(name, severity="risky", detail=", ".join(fields))
    yield from _output_changes(name, old.output_schema, new.output_schema)
    if old.input_schema != new.input_schema:
        yield from _Inputs(name, Parameter.of(old.input_schema), Parameter.of(new.input_schema)).changes()


def _reads_differently(old: Any, new: Any) -> bool:
    before, after = (unicodedata.normalize("NFC", str(text or "")).split() for text in (old, new))
    return before != after


def _output_changes(tool: str, old: Json, new: Json) -> Iterator[Change]:
    if old == new:
        return
    if not (old and new):
        yield OutputChanged(tool, severity="risky" if old else "safe", schema=new or None)
        return
    changes = list(_Inputs(tool, Parameter.of(old), Parameter.of(new)).changes())
    for change in changes:
        if isinstance(change, ParameterRenamed):
            yield ResultRenamed(tool, at=change.at, to=change.to, severity="risky")
    if others := [change for change in changes if not isinstance(change, ParameterRenamed | DescriptionChanged)]:
        loses = any(isinstance(change, _LOSSES) for change in others)
        backwards = _Inputs(tool, Parameter.of(new), Parameter.of(old)).changes()
        # Such as a value of another type.
        loses = loses or any(isinstance(change, Narrowed) and change.severity == "breaking" for change in backwards)
        detail = ", ".join(dict.fromkeys(change.path or "" for change in others))
        yield OutputChanged(tool, severity="risky" if loses else "safe", detail=detail, schema=new)


class _Inputs:
    def __init__(self, tool: str, old: Parameter, new: Parameter) -> None:
        self.tool, self.old, self.new = tool, old, new
        self._reachable = {parameter.path for parameter in old.descendants()}

    def changes(self) -> Iterator[Change]:
        moves = self._moves()
        for before, after in moves:
            yield ParameterMoved(self.tool, at=before.path, destination=after.path)
            yield from self._compare(before, after)
        moved = frozenset(parameter.path[0] for pair in moves for parameter in pair)
        yield from self._children(self.old, self.new, moved)
        yield from self._unexplained(self.old, self.new)

    def _moves(self) -> list[tuple[Parameter, Parameter]]:
        """Parameters that keep their name while they go into a new object, or come out of one that is gone."""
        gone = [parameter for name, parameter in self.old.children.items() if name not in self.new.children]
        came = [parameter for name, parameter in self.new.children.items() if name not in self.old.children]
        nested = [
            (parameter, group.children[parameter.name])
            for group in _objects(came)
            for parameter in gone
            if parameter.name in group.children
        ]
        freed = [
            (group.children[parameter.name], parameter)
            for group in _objects(gone)
            for parameter in came
            if parameter.name in group.children
        ]
        return list({before.path: (before, after) for before, after in nested + freed}.values())

    def _children(self, old: Parameter, new: Parameter, moved: frozenset[str] = frozenset()) -> Iterator[Change]:
        gone = [name for name in old.children if name not in new.children and name not in moved]
        came = [name for name in new.children if name not in old.children and name not in moved]
        renamed, perhaps = renamed_parameters(old, new, gone, came) if gone and came else Pairs({}, {})
        for before, after in renamed.items():
            yield ParameterRenamed(self.tool, at=(*old.path, before), to=after)
        if not renamed and (tie := new_ties(old, new)):
            yield Narrowed(self.tool, at=old.path, detail=tie)
        if _is_closed(new) and not _is_closed(old):
            yield Narrowed(self.tool, at=old.path, severity="risky", detail="no other properties")
        kept = {name: name for name in old.children if name in new.children}
        for before, after in (kept | renamed).items():
            if (*old.path, before) in self._reachable:
                yield from self._compare(old.children[before], new.children[after])
        gone = [name for name in gone if name not in renamed]
        if gone and old.path and _takes_anything(new):
            yield Widened(self.tool, at=old.path, severity="safe", detail="any properties")
        else:
            for name in gone:
                yield ParameterRemoved(self.tool, at=(*old.path, name), detail=_perhaps(perhaps.get(name)))
        if old.children or not old.path or _takes_anything(old):
            taken = set(renamed.values())
            yield from (self._addition((*old.path, name), new.children[name]) for name in came if name not in taken)

    def _addition(self, path: Path, parameter: Parameter) -> Change:
        schema = {
            key: value for key, value in _plain(parameter).items() if key not in ("properties", "items", "required")
        }
        if parameter.required:
            return RequiredAdded(self.tool, at=path, severity=_if_required(parameter), schema=schema)
        return ParameterAdded(self.tool, at=path, severity="safe", schema=schema)

    def _compare(self, old: Parameter, new: Parameter) -> Iterator[Change]:
        at = old.path
        if new.required and not old.required:
            yield RequiredAdded(self.tool, at=at, severity=_if_required(new))
        if reason := lost(old, new):
            keywords = {key: value for key, value in _plain(new).items() if key in KEYWORDS}
            yield Narrowed(self.tool, at=at, detail=reason, keywords=keywords)
        elif (form := new.get("format")) and "string" in new.types and not old.get("format"):
            # A validator may or may not hold a call to it.
            yield Narrowed(self.tool, at=at, severity="risky", detail=f"the format is now {form}")
        elif lost(new, old) or (old.required and not new.required):
            yield Widened(self.tool, at=at, severity="safe")
        yield from self._defaults(old, new)
        yield from self._units(old, new)
        yield from self._unexplained(old, new)
        if _reads_differently(old.description, new.description):
            yield DescriptionChanged(self.tool, at=at, severity="risky", text=new.description)
        if new.children or _takes_anything(new):
            yield from self._children(old, new)

    def _defaults(self, old: Parameter, new: Parameter) -> Iterator[Change]:
        """Where one side has none, the server may only be stating, or no longer stating, what it always did."""
        before, after = old.get("default"), new.get("default")
        if before == after or (after is None and new.required):
            return
        severity: Severity = "risky" if before is None or after is None else "breaking"
        was, now = ("none" if value is None else json.dumps(value, ensure_ascii=False) for value in (before, after))
        detail = f"{was} is now {now}"
        yield DefaultChanged(self.tool, at=old.path, severity=severity, detail=detail, default=after)

    def _units(self, old: Parameter, new: Parameter) -> Iterator[Change]:
        before, after = unit_of(old), unit_of(new)
        if before and after and before != after:
            yield UnitChanged(self.tool, at=old.path, detail=f"{before} are now {after}")
        elif after and not before and names_its_unit(new):
            yield UnitChanged(self.tool, at=old.path, severity="risky", detail=f"perhaps: it is in {after}")

    def _unexplained(self, old: Parameter, new: Parameter) -> Iterator[Change]:
        if keywords := unexplained_keywords(old, new):
            yield SchemaChanged(self.tool, at=old.path, severity="risky", detail=", ".join(keywords))


def _is_closed(parameter: Parameter) -> bool:
    return any(
        form.get("additionalProperties") is False for form in variants(parameter.root, parameter.schemas, items=True)
    )


def _objects(candidates: list[Parameter]) -> list[Parameter]:
    return [parameter for parameter in candidates if parameter.children and "array" not in parameter.types]


def _plain(parameter: Parameter) -> Json:
    forms = alternatives(parameter.root, parameter.schemas[0]) or [{}]
    return forms[0] if len(forms) == 1 else {key: value for key, value in forms[0].items() if key not in KEYWORDS}


def _if_required(parameter: Parameter) -> Severity:
    """A server fills in a default even where its schema lists the parameter as required."""
    return "risky" if parameter.has_default else "breaking"


def _takes_anything(parameter: Parameter) -> bool:
    forms = variants(parameter.root, parameter.schemas, items=True)
    objects = [form for form in forms if form.get("type") == "object" or not form.keys() - {"description", "title"}]
    return any(not form.get("properties") and form.get("additionalProperties") is not False for form in objects)
