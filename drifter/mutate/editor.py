"""Editing one parameter of a JSON Schema in place, without touching others that share its definition."""

import re
from collections.abc import Iterator
from typing import Any

from drifter.base.values import Json, copied
from drifter.trace.schema import BRANCHES, Path, members, properties, required, resolve

_DEFINITION = re.compile(r"#/(\$defs|definitions)/([^/]+)")
_SAME_VALUE = (*BRANCHES, "if", "then", "else", "not")


def _referrers(node: Any) -> Iterator[Json]:
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            yield node
        node = list(node.values())
    for item in node if isinstance(node, list) else ():
        yield from _referrers(item)


class Editor:
    def __init__(self, root: Json) -> None:
        self.root = root
        self._hoist_pointers()

    def _hoist_pointers(self) -> None:
        """A reference such as `#/properties/a` would break when `a` changes, so its target becomes a definition."""
        moved: dict[str, str] = {}
        while loose := [node for node in _referrers(self.root) if self._is_pointer(node["$ref"])]:
            for node in loose:
                if node["$ref"] not in moved:
                    moved[node["$ref"]] = self._define("shared", resolve(self.root, node["$ref"]) or {})
                node["$ref"] = moved[node["$ref"]]

    def _is_pointer(self, reference: str) -> bool:
        return not _DEFINITION.fullmatch(reference) and resolve(self.root, reference) is not None

    def _define(self, name: str, schema: Json) -> str:
        body = {key: value for key, value in schema.items() if key not in ("$defs", "definitions", "$schema", "$id")}
        table = self.root.setdefault("$defs", {})
        stem = re.sub(r"_\d+$|\W", "", name)
        free = next(f"{stem}_{n}" for n in range(2, len(table) + 3) if f"{stem}_{n}" not in table)
        table[free] = copied(body)
        return f"#/$defs/{free}"

    def _own(self, schemas: list[Json]) -> list[Json]:
        """All that describes the same value or its items. A shared definition is copied before it is handed out."""
        found: dict[int, Json] = {}
        entered: dict[str, str] = {}
        pending = list(schemas)
        for schema in pending:
            if id(schema) in found:
                continue
            found[id(schema)] = schema
            pending += [inner for key in (*_SAME_VALUE, "items", "prefixItems") for inner in members(schema, key)]
            if (target := resolve(self.root, reference := schema.get("$ref", ""))) is None:
                continue
            if reference not in entered:
                shared = sum(node["$ref"] == reference for node in _referrers(self.root)) > 1
                entered[reference] = self._define(reference.rpartition("/")[2], target) if shared else reference
            schema["$ref"] = entered[reference]
            pending.append(resolve(self.root, schema["$ref"]) or {})
        return list(found.values())

    def holders(self, path: Path) -> list[Json]:
        """The schemas of the object at this path."""
        found = self._own([self.root])
        for step in path:
            found = self._own(self._declared(found, step))
        return found

    @staticmethod
    def _declared(holders: list[Json], name: str) -> list[Json]:
        return [schema for holder in holders if isinstance(schema := properties(holder).get(name), dict)]

    def schemas(self, path: Path) -> list[Json]:
        return self._declared(self.holders(path[:-1]), path[-1])

    def rename(self, path: Path, new: str) -> None:
        def named(name: Any) -> Any:
            return new if name == path[-1] else name

        for holder in self.holders(path[:-1]):
            if path[-1] in properties(holder):
                holder["properties"] = {named(name): schema for name, schema in properties(holder).items()}
            if path[-1] in required(holder):
                holder["required"] = [named(name) for name in required(holder)]
            if isinstance(needs := holder.get("dependentRequired"), dict):
                holder["dependentRequired"] = {named(name): [*map(named, others)] for name, others in needs.items()}

    def remove(self, path: Path) -> tuple[Any, bool]:
        """Returns the parameter's schema, and whether it was required."""
        schema, was_required = Json(), False
        for holder in self.holders(path[:-1]):
            schema = properties(holder).pop(path[-1], schema)
            if path[-1] in required(holder):
                holder["required"], was_required = [name for name in required(holder) if name != path[-1]], True
        return schema, was_required

    def add(self, path: Path, schema: Any, *, needed: bool) -> None:
        """Without a schema, only makes an existing parameter required."""
        holders = self.holders(path[:-1])
        for holder in [holder for holder in holders if "properties" in holder] or holders[:1]:
            if schema is not None:
                holder["properties"] = properties(holder) | {path[-1]: copied(schema)}
            if needed and path[-1] in properties(holder) and path[-1] not in required(holder):
                holder["required"] = [*required(holder), path[-1]]

    def move(self, old: Path, new: Path) -> None:
        """Into an object, which is made if need be, or out of one, which goes when it is empty."""
        schema, needed = self.remove(old)
        if len(new) > len(old):
            group = None if self.schemas(new[:-1]) else {"type": "object", "properties": {}}
            self.add(new[:-1], group, needed=needed)
        else:
            needed &= any(old[-2] in required(holder) for holder in self.holders(old[:-2]))
            if not any(map(properties, self.holders(old[:-1]))):
                self.remove(old[:-1])
        self.add(new, schema, needed=needed)
