"""A Patch: changes to a manifest, with the way back for a call and the way forward for a result."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from drifter.base import embedded
from drifter.base.values import Json, copied, part, rename_key
from drifter.mutate.apply import edited, in_order, merged
from drifter.mutate.change import Change
from drifter.trace.schema import Parameter, Path, alternatives, input_schema, parameters
from drifter.trace.validate import Validator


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
    elif isinstance(value, dict):
        yield from objects_at(value.get(path[0]), path[1:]) if path else [value]


def _move(arguments: Json, old: Path, new: Path) -> None:
    for holder in list(objects_at(arguments, old[:-1])):
        if old[-1] in holder:
            target = arguments.setdefault(new[0], {}) if len(new) > 1 else arguments
            if isinstance(target, dict):
                target[new[-1]] = holder.pop(old[-1])


class Patch:
    def __init__(self, tools: list[Json], changes: list[Change], served: list[Json] | None = None) -> None:
        """`served` is the real new manifest, where the changes were inferred from one."""
        self.changes = changes
        self.originals = {tool["name"]: tool for tool in tools}
        self._own: dict[str, list[Change]] = defaultdict(list)
        for change in in_order(changes):
            self._own[change.tool].append(change)
        self._edited = {name: edited(tool, self._own[name]) for name, tool in self.originals.items()}
        self.tools = self._applied() if served is None else served
        self.served = {tool["name"]: tool for tool in self.tools}
        self._sources: dict[str, list[Change]] = defaultdict(list)
        for change in changes:
            if change.kind in ("tool_renamed", "tool_merged"):
                self._sources[change.to or ""].append(change)

    def _applied(self) -> list[Json]:
        groups: dict[str, list[tuple[Change, Json]]] = defaultdict(list)
        added: dict[str | None, dict[str, Json]] = defaultdict(dict)
        for new in (change for change in self.changes if change.kind == "tool_added"):
            added[new.imitates][new.tool] = new.value
        slots: dict[str, Json] = {}
        for name, tool in self._edited.items():
            if change := self.change(name, "tool_merged"):
                groups[change.to or ""].append((change, tool))
                slots.setdefault(change.to or "", {})
            elif not self.change(name, "tool_removed"):
                slots[tool["name"]] = tool
            slots |= added[name]  # a look-alike stands beside its model, where a real release would put it
        slots |= {name: merged(name, members) for name, members in groups.items()}
        return [*slots.values(), *added[None].values()]

    def change(self, tool: str, *kinds: str) -> Change | None:
        return next((change for change in self._own.get(tool, ()) if change.kind in kinds), None)

    def instructions(self, recorded: str | None) -> str | None:
        change = self.change("", "instructions_changed")
        return change.value if change else recorded

    def schemas(self, name: str, original: str) -> list[Json]:
        """What a call must satisfy: the served schema and, in a merged tool, that of the action it picked."""
        action = [self._edited[original]] if self.change(original, "tool_merged") and name != original else []
        return [input_schema(tool) for tool in (self.served[name], *action)]

    def back(self, name: str, arguments: Json) -> Original:
        if not self.changes:
            return Original(name, arguments)
        if name not in self.served:
            gone = self.change(name, "tool_renamed", "tool_merged", "tool_removed")
            return Original(name, arguments, [gone] if gone else [])
        call = Original(name, copied(arguments))
        for source in self._sources.get(name, ()):
            picks = source.value.items() if source.kind == "tool_merged" else ()
            if all(arguments.get(selector) == action for selector, action in picks):
                call.tool = source.tool
                call.arguments = {key: value for key, value in call.arguments.items() if key not in dict(picks)}
        for change in reversed(self._own.get(call.tool, ())):
            if change.at and change.kind != "result_renamed":
                self._undo(change, call)
        added = self.change(name, "tool_added")
        if added and not added.imitates and any(change.kind == "tool_removed" for change in self.changes):
            call.unmapped.append(added)  # it may be what has taken a removed tool's place
        return call

    def _undo(self, change: Change, call: Original) -> None:
        name = change.at[-1]
        for holder in list(objects_at(call.arguments, change.at[:-1])):
            if change.kind in ("parameter_renamed", "parameter_moved", "parameter_removed") and name in holder:
                del holder[name]
                call.stale += [change] if change not in call.stale else []
            if self._defeats(change, holder):
                call.unmapped.append(change)
            elif change.kind == "parameter_renamed":
                rename_key(holder, change.to or "", name)
            elif change.kind == "default_changed" and change.severity == "breaking":
                holder.setdefault(name, change.value)
            elif change.kind in ("parameter_added", "required_added") and holder.get(name) in _neutral(change.value):
                holder.pop(name, None)
        if change.kind == "parameter_moved":
            _move(call.arguments, new := tuple(change.value), change.at)
            if len(new) > 1 and call.arguments.get(new[0]) == {}:
                del call.arguments[new[0]]

    def _defeats(self, change: Change, holder: Json) -> bool:
        """Whether there is no telling what this part of a call would have been before the change."""
        name, tool = change.at[-1], self.originals[change.tool]
        if name not in holder:
            # The old default is unknown. A read shows whether it mattered, and a write does not.
            is_read = part(tool, "annotations").get("readOnlyHint") is True
            return change.kind == "default_changed" and change.severity == "risky" and not is_read
        if change.kind == "required_added":
            return change.value is not None and not _neutral(change.value)
        if change.kind == "narrowed":  # such as an enum that is spelt anew
            old = next((one for one in parameters(tool) if one.path == change.at), None)
            return old is not None and not Validator.of({"anyOf": alternatives(old.root, old.schemas[0])}).accepts(
                holder[name]
            )
        return change.kind == "unit_changed"

    def obstacle(self, name: str, arguments: Json) -> Change | None:
        """The change, if any, because of which an old call cannot be made on the new tools."""
        successor, new_arguments = self.forward(name, arguments)
        if successor not in self.served:
            return self.change(name, "tool_removed") or Change("tool_removed", name)
        own = self._own.get(name, [])
        given = [
            one for one in own if one.at and any(one.at[-1] in holder for holder in objects_at(arguments, one.at[:-1]))
        ]
        if unit := next((change for change in given if change.kind == "unit_changed"), None):
            return unit
        if not own or not Validator.of(input_schema(self.served[successor])).violations(new_arguments):
            return None
        suspects = [one for one in own if one.kind == "required_added"] + [
            one for one in given if one.kind == "narrowed"
        ]
        return next(iter(suspects), None)

    def forward(self, name: str, arguments: Json) -> tuple[str, Json]:
        """An old call as an agent that has read the new manifest would make it."""
        arguments = copied(arguments)
        for change in self._own.get(name, ()):
            for holder in list(objects_at(arguments, change.at[:-1])) if change.at else ():
                if change.kind == "parameter_renamed":
                    rename_key(holder, change.at[-1], change.to or "")
                elif change.kind == "parameter_removed":
                    holder.pop(change.at[-1], None)
                elif change.kind == "required_added" and _neutral(change.value):
                    holder[change.at[-1]] = _neutral(change.value)[0]
            if change.kind == "parameter_moved":
                _move(arguments, change.at, tuple(change.value))
                if len(change.at) > 1 and arguments.get(change.at[0]) == {}:
                    del arguments[change.at[0]]
        change_of_name = self.change(name, "tool_renamed", "tool_merged")
        if change_of_name is None:
            return name, arguments
        return change_of_name.to or "", (change_of_name.value or {}) | arguments

    def result(self, tool: str, result: Json) -> Json:
        """An old result as the new server would give it."""
        renames = [change for change in self._own.get(tool, ()) if change.kind == "result_renamed"]
        if not renames:
            return result

        def renamed(value: Any) -> Any:
            value = copied(value)
            for change in renames:
                for holder in objects_at(value, change.at[:-1]):
                    rename_key(holder, change.at[-1], change.to or "")
            return value

        blocks = [
            block | {"text": embedded.rewrite(block["text"], renamed) or block["text"]} if "text" in block else block
            for block in result.get("content", [])
        ]
        structured = {key: renamed(value) for key, value in result.items() if key == "structuredContent"}
        return result | {"content": blocks} | structured


def _neutral(schema: Json | None) -> list[Any]:
    """The value of a new parameter that asks for what the old tool did, if its schema gives one."""
    if schema is None:
        return []
    parameter = Parameter.of(schema)
    if parameter.has_default:
        return [parameter.get("default")]
    return parameter.allowed if len(parameter.allowed) == 1 else []
