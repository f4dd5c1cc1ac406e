"""What clients and model APIs refuse in a manifest, however valid it is as MCP."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from drifter.base.values import Json, part
from drifter.mutate.change import Change, Refused
from drifter.schema.keywords import BRANCHES, members, properties
from drifter.schema.references import referrers, resolve
from drifter.trace.tool import Tool

LONGEST_NAME = 64
MOST_TOOLS = 128
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]+")
_PLAIN_PARAMETER = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_LEAST_ROOM = 16
_BYTES_PER_TOKEN = 4


def room_for_a_name(server: str) -> int:
    """Clients put the server's name before a tool's. Claude Code's prefix, `mcp__shop__`, is the longest."""
    return max(_LEAST_ROOM, LONGEST_NAME - len(f"mcp__{server}__")) if server else LONGEST_NAME


def _long_name(tool: Tool, server: str) -> str | None:
    if len(tool.name) <= room_for_a_name(server):
        return None
    return f"its name is over {LONGEST_NAME} characters" + (" with a client's prefix" if server else "")


def _odd_name(tool: Tool, server: str) -> str | None:
    return None if _PLAIN_NAME.fullmatch(tool.name) else "its name has more than letters, digits, `_` and `-`"


def _odd_parameter(tool: Tool, server: str) -> str | None:
    odd = (name for name in properties(tool.input_schema) if not _PLAIN_PARAMETER.fullmatch(name))
    return next((f"the parameter `{name}` has an odd or long name" for name in odd), None)


def _union_at_the_root(tool: Tool, server: str) -> str | None:
    return next(
        (f"its schema has `{keyword}` at the top" for keyword in BRANCHES if keyword in tool.input_schema), None
    )


def _no_type(tool: Tool, server: str) -> str | None:
    return None if tool.input_schema.get("type") == "object" else "its schema lacks `type: object`"


def _array_without_items(tool: Tool, server: str) -> str | None:
    for name, schema in _subschemas("", tool.input_schema):
        types = schema.get("type")
        if "array" in (types if isinstance(types, list) else [types]) and "items" not in schema:
            return f"the array `{name}` has no `items`"
    return None


def _dangling_reference(tool: Tool, server: str) -> str | None:
    for schema in (tool.input_schema, tool.get("outputSchema")):
        for holder in referrers(schema):
            if holder["$ref"].startswith("#/") and isinstance(schema, dict) and resolve(schema, holder["$ref"]) is None:
                return f"`{holder['$ref']}` leads nowhere"
    return None


class Limit(NamedTuple):
    check: Callable[[Tool, str], str | None]  # takes a tool and its server's name
    refused_by: str


LIMITS = (
    Limit(_long_name, "Anthropic and OpenAI"),
    Limit(_odd_name, "Anthropic and OpenAI, unless the client renames it"),
    Limit(_odd_parameter, "Anthropic"),
    Limit(_union_at_the_root, "Anthropic and OpenAI"),
    Limit(_no_type, "the TypeScript SDK, Anthropic and OpenAI"),
    Limit(_array_without_items, "OpenAI, Gemini and VS Code"),
    Limit(_dangling_reference, "the TypeScript SDK and Gemini"),
)


def refusals(listed: Iterable[Json], server: str = "") -> list[Change]:
    tools = [Tool(tool) for tool in listed]
    changes = [
        _refusal(tool.name, problem, limit.refused_by)
        for tool in tools
        for limit in LIMITS
        if (problem := limit.check(tool, server))
    ]
    for name, times in Counter(tool.name for tool in tools).items():
        if times > 1:
            changes.append(_refusal(name, "two tools have this name", "Anthropic and Gemini"))
    if len(tools) > MOST_TOOLS:
        changes.append(_refusal("", f"there are over {MOST_TOOLS}", "OpenAI and VS Code"))
    return changes


def _refusal(tool: str, problem: str, refused_by: str) -> Change:
    return Refused(tool, severity="risky", detail=f"by {refused_by}: {problem}")


def _subschemas(name: str, schema: Any) -> Iterator[tuple[str, Json]]:
    """Each with the name of the property that it lies in."""
    if not isinstance(schema, dict):
        return
    yield name, schema
    for table in ("properties", "$defs", "definitions"):
        for key, inner in part(schema, table).items():
            yield from _subschemas(key, inner)
    for keyword in (*BRANCHES, "items", "additionalProperties"):
        for inner in members(schema, keyword):
            yield from _subschemas(name, inner)


def size_in_tokens(tools: list[Json]) -> int:
    """An estimate, of what a model is shown: names, descriptions and input schemas."""
    shown = [[tool.name, tool.get("description"), tool.get("inputSchema")] for tool in map(Tool, tools)]
    return len(msgspec.json.encode(shown)) // _BYTES_PER_TOKEN
