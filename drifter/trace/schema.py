"""Reading JSON Schemas: references, unions and arrays are looked through, to the parameters that they describe.

Servers send malformed schemas too, so a keyword whose value is of the wrong kind counts as absent.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import count, islice
from typing import Any
from urllib.parse import unquote

from drifter.base.values import Json, part

MAX_DEPTH = 8
MAX_PARAMETERS = 2000
MAX_ALTERNATIVES = 64
MAX_REFERENCES = 1000  # followed for one value
MAX_NESTED_BRANCHES = 40
BRANCHES = ("allOf", "anyOf", "oneOf")
Path = tuple[str, ...]


def resolve(root: Json, reference: Any) -> Json | None:
    """What a local `$ref` points at. Nothing is ever fetched."""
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
            yield from [node] if isinstance(node.get("$ref"), str) else ()
            pending += reversed(node.values())
        elif isinstance(node, list):
            pending += reversed(node)


def members(schema: Json, keyword: str) -> list[Json]:
    value = schema.get(keyword)
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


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


def properties(schema: Json) -> Json:
    return part(schema, "properties")


def listed(schema: Json, keyword: str) -> list[Any]:
    return found if isinstance(found := schema.get(keyword), list) else []


def number(schema: Json, keyword: str, missing: float) -> float:
    return found if type(found := schema.get(keyword, missing)) in (int, float) else missing


def required(schema: Json) -> list[str]:
    return [name for name in listed(schema, "required") if isinstance(name, str)]


def allowed(schema: Json) -> list[Any]:
    """The only values that it takes, if it says."""
    return [schema["const"]] if "const" in schema else listed(schema, "enum")


def input_schema(tool: Json) -> Json:
    return part(tool, "inputSchema")


class Parameter:
    """A named value at any depth. Array levels are not part of its path."""

    def __init__(self, root: Json, path: Path, schemas: list[Json], required: bool) -> None:
        self.root, self.path, self.schemas, self.required = root, path, schemas, required

    @classmethod
    def of(cls, schema: Json) -> "Parameter":
        return cls(schema, (), [schema], True)

    @property
    def name(self) -> str:
        return self.path[-1]

    @cached_property
    def forms(self) -> list[Json]:
        return variants(self.root, self.schemas)

    def get(self, keyword: str, missing: Any = None) -> Any:
        return next((form[keyword] for form in self.forms if keyword in form), missing)

    @property
    def allowed(self) -> list[Any]:
        """Those of its first enum, or else each constant of its union."""
        enums = (listed(form, "enum") for form in self.forms)
        return next(filter(None, enums), [form["const"] for form in self.forms if "const" in form])

    @property
    def description(self) -> str:
        found = self.get("description")
        return found if isinstance(found, str) else ""

    @cached_property
    def has_default(self) -> bool:
        return any("default" in form for form in self.forms)

    @cached_property
    def types(self) -> frozenset[str]:
        named = (form.get("type") for form in self.forms)
        return frozenset(str(one) for name in named if name for one in (name if isinstance(name, list) else [name]))

    @cached_property
    def children(self) -> dict[str, "Parameter"]:
        holders = variants(self.root, self.schemas, items=True)
        optional = {id(form) for holder in holders for form in _optional_branches(self.root, holder)}
        needed = {name for holder in holders if id(holder) not in optional for name in required(holder)}
        found: dict[str, list[Json]] = {}
        for holder in holders:
            for name, schema in properties(holder).items():
                found.setdefault(name, []).append(_as_object(schema))
        return {name: Parameter(self.root, (*self.path, name), found[name], name in needed) for name in found}

    def descendants(self) -> Iterator["Parameter"]:
        """Breadth first. A recursive schema is entered once, and the walk is bounded."""
        pending = [(child, frozenset[int]()) for child in self.children.values()]
        for parameter, above in pending:
            yield parameter
            own = {id(schema) for schema in parameter.schemas}
            if len(parameter.path) < MAX_DEPTH and len(pending) < MAX_PARAMETERS:
                inner = parameter.children.values()
                pending += [(child, above | own) for child in inner if id(child.schemas[0]) not in above | own]


def _as_object(schema: Any) -> Json:
    """`true` allows any value, and `false` none."""
    return schema if isinstance(schema, dict) else {} if schema else {"enum": []}


def _optional_branches(root: Json, schema: Json) -> list[Json]:
    """The object branches of a union that has several, since no one of them says what is required."""
    branches = variants(root, members(schema, "anyOf") + members(schema, "oneOf"))
    objects = [form for form in branches if properties(form) or required(form)]
    return objects if len(objects) > 1 else []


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


def parameters(tool: Json) -> list[Parameter]:
    return list(Parameter.of(input_schema(tool)).descendants())
