"""The parameters that a schema describes, at any depth, whatever references, unions and arrays lie between."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from drifter.base.values import Json, as_list
from drifter.schema.keywords import listed, members, properties, required
from drifter.schema.references import variants

MAX_DEPTH = 8
MAX_PARAMETERS = 2000
type Path = tuple[str, ...]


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
        return frozenset(str(one) for name in named if name for one in as_list(name))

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
    if isinstance(schema, dict):
        return schema
    return {} if schema else {"enum": []}


def _optional_branches(root: Json, schema: Json) -> list[Json]:
    """The object branches of a union that has several, since no one of them says what is required."""
    branches = variants(root, members(schema, "anyOf") + members(schema, "oneOf"))
    objects = [form for form in branches if properties(form) or required(form)]
    return objects if len(objects) > 1 else []
