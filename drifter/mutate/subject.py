"""What an operator is given to work on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from random import Random
from typing import Any

from drifter.base.values import Json
from drifter.mutate.change import Change, Narrowed, ParameterMoved, ParameterRemoved, ParameterRenamed, Widened
from drifter.mutate.patch import holds, objects_at
from drifter.schema.parameters import Path
from drifter.trace.model import CALL, Call
from drifter.trace.tool import Tool


class Subject:
    """A manifest, and the recorded calls that show what the task needs from it. Shapes come with stand-ins."""

    def __init__(self, tools: Iterable[Json], calls: Iterable[Call] = (), server: str = "") -> None:
        self.tools = [Tool(tool) for tool in tools]
        self.calls = list(calls)
        self.server = server  # clients put it before the name of a tool, which leaves less room

    @cached_property
    def by_tool(self) -> dict[str, list[Call]]:
        found = defaultdict(list)
        for call in self.calls:
            if call.method == CALL:
                found[call.name].append(call)
        return dict(found)

    @cached_property
    def used(self) -> list[Tool]:
        """The tools that the task calls, or all of them where nothing is recorded."""
        return [tool for tool in self.tools if tool.name in self.by_tool or not self.calls]

    @cached_property
    def names(self) -> set[str]:
        return {tool.name for tool in self.tools}

    def values(self, tool: str, path: Path) -> list[Any]:
        holders = (holder for call in self.by_tool.get(tool, ()) for holder in objects_at(call.arguments, path[:-1]))
        return [holder[path[-1]] for holder in holders if path[-1] in holder]

    def touched(self, change: Change) -> int:
        """How many of the recorded calls a change has a bearing on."""
        return sum(1 for _ in self._touched(change))

    def _touched(self, change: Change) -> Iterator[Call]:
        calls = self.by_tool.get(change.bears_on, [])
        if isinstance(change, ParameterRenamed | ParameterMoved | ParameterRemoved | Narrowed | Widened):
            return (call for call in calls if not change.at or holds(call.arguments, change.at))
        return iter(calls)

    def matters(self, change: Change) -> bool:
        """An optional parameter that goes may well be one that the agent writes out now and then."""
        return any(self._touched(change)) or (isinstance(change, ParameterRemoved) and change.tool in self.by_tool)


type Operator = Callable[[Subject, Random], list[Change]]
