"""Differences that no rule of the diff explains. What Drifter does not understand is never called safe."""

import json
from typing import Any

from drifter.base.values import Json
from drifter.mutate.bounds import KEYWORDS
from drifter.schema.keywords import BRANCHES
from drifter.schema.parameters import Parameter
from drifter.schema.references import variants

_COMPARED = {*KEYWORDS, *BRANCHES, "$ref", "properties", "required", "items", "prefixItems", "description", "default"}
_COMPARED |= {"additionalProperties", "uniqueItems", "format", "dependentRequired"}
_COSMETIC = {"$schema", "$id", "$comment", "$defs", "definitions", "title"}
# Generators write these out where nothing is meant.
_IDLE: dict[str, Any] = {
    "propertyNames": {"type": "string"},
    "deprecated": False,
    "nullable": False,
    "execution": {"taskSupport": "forbidden"},
    "_meta": {},
}
_OF_A_TOOL = {"name", "description", "inputSchema", "outputSchema", "annotations", "title", "icons"}
# That one of these appears or goes is understood, and that one takes another value is not.
_OPAQUE = ("pattern", "multipleOf", "dependentRequired")


def unexplained_keywords(old: Parameter, new: Parameter) -> list[str]:
    before, after = _keywords(old), _keywords(new)
    differing = {keyword for keyword, _ in before ^ after}
    in_both = {keyword for keyword, _ in before} & {keyword for keyword, _ in after}
    return sorted(keyword for keyword in differing if keyword not in _OPAQUE or keyword in in_both)


def _keywords(parameter: Parameter) -> set[tuple[str, str]]:
    found = set()
    for form in variants(parameter.root, parameter.schemas, items=True):
        for keyword, value in form.items():
            is_unknown = keyword not in _COMPARED and keyword not in _COSMETIC
            if keyword in _OPAQUE or (is_unknown and not _is_idle(keyword, value)):
                found.add((keyword, json.dumps(value, sort_keys=True)))
    return found


def unexplained_fields(old: Json, new: Json) -> list[str]:
    """Of a tool, beside its schemas."""
    before, after = (
        {key: value for key, value in tool.items() if key not in _OF_A_TOOL and not _is_idle(key, value)}
        for tool in (old, new)
    )
    return sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


def _is_idle(keyword: str, value: Any) -> bool:
    return value is None or _IDLE.get(keyword) == value
