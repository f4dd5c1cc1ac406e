"""A Patch: changes to a manifest, with the way back for a call and the way forward for a result.

The recordings and any live server know only the old tools, and the agent sees only the new ones. With `customer_id`
renamed to `client`, the agent's `invoices(client=7)` goes `back` to `invoices(customer_id=7)` before it is matched, and
the recorded `result` goes forward. Two things can go wrong on the way back:

- The call is **stale**: it still says `customer_id`. That is the agent's fault.
- The change is **unmapped**: seconds became milliseconds, so nobody can say what the old call would have been. That is
  a gap, and no fault.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from drifter.base import embedded
from drifter.base.values import Json, copied, rename_key
from drifter.mutate.apply import edited, in_order, merged
from drifter.mutate.change import (
    Change,
    DefaultChanged,
    InstructionsChanged,
    Narrowed,
    ParameterAdded,
    ParameterMoved,
    ParameterRemoved,
    ParameterRenamed,
    RequiredAdded,
    ResultRenamed,
    ToolAdded,
    ToolMerged,
    ToolRemoved,
    ToolRenamed,
    UnitChanged,
)
from drifter.schema.keywords import input_schema
from drifter.schema.parameters import Parameter, Path
from drifter.schema.references import alternatives
from drifter.schema.validate import Validator
from drifter.trace.tool import Tool


class Original(Struct):
    """A call as the old server would have received it."""

    tool: str
    arguments: Json
    stale: list[Change] = []  # changes that the call ignored
    unmapped: list[Change] = []  # changes that bear on the call, and that cannot be undone


def objects_at(value: Any, path: Path) -> Iterator[Json]:
    """The objects that a path leads to, through any arrays on the way."""
    if isinstance(value, list):
        for item in value:
            yield from objects_at(item, path)
    elif isinstance(value, dict) and path:
        yield from objects_at(value.get(path[0]), path[1:])
    elif isinstance(value, dict):
        yield value


def holds(arguments: Json, path: Path) -> bool:
    return any(path[-1] in holder for holder in objects_at(arguments, path[:-1]))


def _move(arguments: Json, old: Path, new: Path) -> None:
    """Into an object at the top level, or out of one, which goes when it is empty."""
    for holder in list(objects_at(arguments, old[:-1])):
        if old[-1] in holder:
            target = arguments.setdefault(new[0], {}) if len(new) > 1 else arguments
            if isinstance(target, dict):
                target[new[-1]] = holder.pop(old[-1])
    if len(old) > 1 and arguments.get(old[0]) == {}:
        del arguments[old[0]]


class Patch:
    def __init__(self, tools: Iterable[Json], changes: list[Change], served: list[Json] | None = None) -> None:
        """`served` is the real new manifest, where the changes were inferred from one."""
        self.changes = changes
        self.originals = {tool["name"]: tool for tool in tools}
        self._own: dict[str, list[Change]] = defaultdict(list)
        for change in in_order(changes):
            self._own[change.tool].append(change)
        self._edited = {name: edited(tool, self._own[name]) for name, tool in self.originals.items()}
        self.tools = self._applied() if served is None else served
        self.served = {tool["name"]: tool for tool in self.tools}
        self._predecessors: dict[str, list[ToolRenamed | ToolMerged]] = defaultdict(list)
        for change in changes:
            if isinstance(change, ToolRenamed | ToolMerged):
                self._predecessors[change.to].append(change)

    def _applied(self) -> list[Json]:
        groups: dict[str, list[tuple[ToolMerged, Json]]] = defaultdict(list)
        added: dict[str | None, dict[str, Json]] = defaultdict(dict)
        for change in self.changes:
            if isinstance(change, ToolAdded):
                added[change.imitates][change.tool] = change.definition
        slots: dict[str, Json] = {}
        for name, tool in self._edited.items():
            if merge := self.change(name, ToolMerged):
                groups[merge.to].append((merge, tool))
                slots.setdefault(merge.to, {})
            elif not self.change(name, ToolRemoved):
                slots[tool["name"]] = tool
            slots |= added[name]  # a look-alike stands beside its model, where a real release would put it
        slots |= {name: merged(name, members) for name, members in groups.items()}
        return [*slots.values(), *added[None].values()]

    def changes_to[T: Change](self, tool: str, kind: type[T]) -> list[T]:
        return [change for change in self._own.get(tool, ()) if isinstance(change, kind)]

    def change[T: Change](self, tool: str, kind: type[T]) -> T | None:
        return next(iter(self.changes_to(tool, kind)), None)

    def instructions(self, recorded: str | None) -> str | None:
        change = self.change("", InstructionsChanged)
        return change.text if change else recorded

    def schemas(self, name: str, original: str) -> list[Json]:
        """What a call must satisfy: the served schema and, in a merged tool, that of the action it picked."""
        schemas = [input_schema(self.served[name])]
        if name != original and self.change(original, ToolMerged):
            schemas.append(input_schema(self._edited[original]))
        return schemas

    def back(self, name: str, arguments: Json) -> Original:
        if not self.changes:
            return Original(name, arguments)
        if name not in self.served:
            gone = self.change(name, ToolRenamed) or self.change(name, ToolMerged) or self.change(name, ToolRemoved)
            return Original(name, arguments, [gone] if gone else [])
        call = Original(name, copied(arguments))
        for predecessor in self._predecessors.get(name, ()):
            picked_by = predecessor.picked_by if isinstance(predecessor, ToolMerged) else {}
            if all(arguments.get(selector) == action for selector, action in picked_by.items()):
                call.tool = predecessor.tool
                call.arguments = {key: value for key, value in call.arguments.items() if key not in picked_by}
        for change in reversed(self._own.get(call.tool, ())):
            if change.at and not isinstance(change, ResultRenamed):
                self._undo(change, call)
        added = self.change(name, ToolAdded)
        if added and not added.imitates and any(isinstance(change, ToolRemoved) for change in self.changes):
            call.unmapped.append(added)  # it may be what has taken a removed tool's place
        return call

    def _undo(self, change: Change, call: Original) -> None:
        name = change.at[-1]
        name_is_gone = isinstance(change, ParameterRenamed | ParameterMoved | ParameterRemoved)
        for holder in list(objects_at(call.arguments, change.at[:-1])):
            if name_is_gone and name in holder:
                del holder[name]
                if change not in call.stale:
                    call.stale.append(change)
            if self._defeats(change, holder):
                call.unmapped.append(change)
                continue
            match change:
                case ParameterRenamed():
                    rename_key(holder, change.to, name)
                case DefaultChanged(severity="breaking"):
                    holder.setdefault(name, change.default)
                case ParameterAdded() | RequiredAdded() if holder.get(name) in _neutral(change.schema):
                    holder.pop(name, None)
        if isinstance(change, ParameterMoved):
            _move(call.arguments, change.destination, change.at)

    def _defeats(self, change: Change, holder: Json) -> bool:
        """Whether there is no telling what this part of a call would have been before the change."""
        name, tool = change.at[-1], Tool(self.originals[change.tool])
        if name not in holder:
            # The old default is unknown. A read shows whether it mattered, and a write does not.
            is_read = tool.annotations.get("readOnlyHint") is True
            return isinstance(change, DefaultChanged) and change.severity == "risky" and not is_read
        if isinstance(change, RequiredAdded):
            return change.schema is not None and not _neutral(change.schema)
        if isinstance(change, Narrowed):  # such as an enum that is spelt anew
            for old in tool.parameters():
                if old.path == change.at:
                    return not Validator.of({"anyOf": alternatives(old.root, old.schemas[0])}).accepts(holder[name])
        return isinstance(change, UnitChanged)

    def obstacle(self, name: str, arguments: Json) -> Change | None:
        """The change, if any, because of which an old call cannot be made on the new tools."""
        successor, new_arguments = self.forward(name, arguments)
        if successor not in self.served:
            return self.change(name, ToolRemoved) or ToolRemoved(name)
        for change in self.changes_to(name, UnitChanged):
            if holds(arguments, change.at):
                return change
        if not self._own.get(name) or not Validator.of(input_schema(self.served[successor])).violations(new_arguments):
            return None
        narrowed = (change for change in self.changes_to(name, Narrowed) if change.at and holds(arguments, change.at))
        return self.change(name, RequiredAdded) or next(narrowed, None)

    def forward(self, name: str, arguments: Json) -> tuple[str, Json]:
        """An old call as an agent that has read the new manifest would make it."""
        arguments = copied(arguments)
        for change in self._own.get(name, ()):
            if change.at:
                _adapt(change, arguments)
        if merge := self.change(name, ToolMerged):
            return merge.to, merge.picked_by | arguments
        rename = self.change(name, ToolRenamed)
        return rename.to if rename else name, arguments

    def result(self, tool: str, result: Json) -> Json:
        """An old result as the new server would give it."""
        renames = self.changes_to(tool, ResultRenamed)
        if not renames:
            return result

        def renamed(value: Any) -> Any:
            value = copied(value)
            for change in renames:
                for holder in objects_at(value, change.at[:-1]):
                    rename_key(holder, change.at[-1], change.to)
            return value

        blocks = [
            block | {"text": embedded.rewrite(block["text"], renamed) or block["text"]} if "text" in block else block
            for block in result.get("content", [])
        ]
        structured = {key: renamed(value) for key, value in result.items() if key == "structuredContent"}
        return result | {"content": blocks} | structured


def _adapt(change: Change, arguments: Json) -> None:
    name = change.at[-1]
    for holder in list(objects_at(arguments, change.at[:-1])):
        match change:
            case ParameterRenamed():
                rename_key(holder, name, change.to)
            case ParameterRemoved():
                holder.pop(name, None)
            case RequiredAdded() if neutral := _neutral(change.schema):
                holder[name] = neutral[0]
    if isinstance(change, ParameterMoved):
        _move(arguments, change.at, change.destination)


def _neutral(schema: Json | None) -> list[Any]:
    """The value of a new parameter that asks for what the old tool did, if its schema gives one."""
    if schema is None:
        return []
    parameter = Parameter.of(schema)
    if parameter.has_default:
        return [parameter.get("default")]
    return parameter.allowed if len(parameter.allowed) == 1 else []
