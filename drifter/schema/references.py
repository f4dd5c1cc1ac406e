"""Looking through `$ref` and unions. `resolve` alone knows what a reference points at, and nothing is ever fetched."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any
from urllib.parse import unquote

from drifter.base.values import Json
from drifter.schema.keywords import BRANCHES, members, properties, required

MAX_ALTERNATIVES = 64
MAX_REFERENCES = 1000  # followed for one value
MAX_NESTED_BRANCHES = 40


def resolve(root: Json, reference: Any) -> Json | None:
    """What a local `$ref` points at."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    node: Any = root
    for step in unquote(reference).split("/")[1:]:
        try:
            node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return None
    return node if isinstance(node, dict) else None


def referrers(node: Any) -> Iterator[Json]:
    """Every schema in this one that has a `$ref`."""
    pending = [node]
    while pending:
        if isinstance(node := pending.pop(), dict):
            if isinstance(node.get("$ref"), str):
                yield node
            pending += reversed(node.values())
        elif isinstance(node, list):
            pending += reversed(node)


def variants(root: Json, schemas: list[Json], *, items: bool = False) -> list[Json]:
    """These schemas and all that they refer to or branch into; with `items`, through arrays too."""
    found: dict[int, Json] = {}
    pending = schemas[::-1]
    while pending:
        if id(schema := pending.pop()) in found:
            continue
        found[id(schema)] = schema
        keywords = (*BRANCHES, "items", "prefixItems") if items else BRANCHES
        inner = [member for keyword in keywords for member in members(schema, keyword)]
        if (target := resolve(root, schema.get("$ref"))) is not None:
            inner.append(target)
        pending += inner[::-1]
    return list(found.values())


class _Endless(Exception):
    """References go round in a circle, or multiply, without ever leading into a property or an item."""


def alternatives(root: Json, schema: Any) -> list[Json]:
    """A schema as a union of plain ones, each with at most one type and with no reference or branch at its top."""
    try:
        return _unfolded(root, schema, count(), 0)
    except _Endless:
        return [{}]


def is_endless(root: Json) -> bool:
    try:
        for reference in {node["$ref"] for node in referrers(root)}:
            _unfolded(root, {"$ref": reference}, count(), 0)
    except _Endless:
        return True
    return False


def _unfolded(root: Json, schema: Any, followed: Iterator[int], depth: int) -> list[Json]:
    if not isinstance(schema, dict):
        return [] if schema is False else [{}]
    if depth > MAX_NESTED_BRANCHES or ("$ref" in schema and next(followed) > MAX_REFERENCES):
        raise _Endless
    own = {key: value for key, value in schema.items() if key not in (*BRANCHES, "$ref", "$defs", "definitions")}
    found = [own | {"type": kind} for kind in own["type"]] if isinstance(own.get("type"), list) else [own]
    choices = [[one] for one in members(schema, "allOf")] + [members(schema, "anyOf"), members(schema, "oneOf")]
    if (target := resolve(root, schema.get("$ref"))) is not None:
        choices.append([target])
    for choice in filter(None, choices):
        options = [option for one in choice for option in _unfolded(root, one, followed, depth + 1)]
        merged = (_merged(one, option) for one in found for option in options)
        found = list(islice(merged, max(MAX_ALTERNATIVES, len(options))))
    return found


def _merged(outer: Json, inner: Json) -> Json:
    both = inner | outer
    if properties(inner) and properties(outer):
        both["properties"] = properties(inner) | properties(outer)
    if required(inner) and required(outer):
        both["required"] = required(inner) + required(outer)
    return both
