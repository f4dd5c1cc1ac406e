"""Reading one keyword of a schema. Servers send malformed ones, so a value of the wrong kind counts as absent."""

from typing import Any

from drifter.base.values import Json, as_list, part

BRANCHES = ("allOf", "anyOf", "oneOf")


def members(schema: Json, keyword: str) -> list[Json]:
    value = schema.get(keyword)
    return [item for item in as_list(value) if isinstance(item, dict)]


def properties(schema: Json) -> Json:
    return part(schema, "properties")


def listed(schema: Json, keyword: str) -> list[Any]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def number(schema: Json, keyword: str, missing: float) -> float:
    value: float = schema.get(keyword, missing)
    return value if type(value) in (int, float) else missing


def required(schema: Json) -> list[str]:
    return [name for name in listed(schema, "required") if isinstance(name, str)]


def allowed(schema: Json) -> list[Any]:
    """The only values that it takes, if it says."""
    return [schema["const"]] if "const" in schema else listed(schema, "enum")


def input_schema(tool: Json) -> Json:
    return part(tool, "inputSchema")
