"""Editing one parameter of a JSON Schema in place, without touching others that share its definition."""

import re
from collections import Counter
from typing import Any

from drifter.base.values import Json, copied, part, rename_key
from drifter.schema.keywords import BRANCHES, members, properties, required
from drifter.schema.parameters import Path
from drifter.schema.references import referrers, resolve

_DEFINITION = re.compile(r"#/(\$defs|definitions)/([^/]+)")
_DEPENDENCIES = ("dependentRequired", "dependentSchemas", "dependencies")
_SAME_VALUE = (*BRANCHES, "if", "then", "else", "not")


def _references(schema: Any) -> Counter[str]:
    return Counter(node["$ref"] for node in referrers(schema))


class Editor:
    def __init__(self, root: Json) -> None:
        self.root = root
        self._uses, self._numbers = Counter[str](), Counter[str]()
        self._hoist_pointers()
        self._uses = _references(root)

    def _hoist_pointers(self) -> None:
        """A reference such as `#/properties/a` would break when `a` changes, so its target becomes a definition."""
        moved: dict[str, str] = {}
        while loose := [node for node in referrers(self.root) if self._is_pointer(node["$ref"])]:
            for node in loose:
                if node["$ref"] not in moved:
                    moved[node["$ref"]] = self._define("shared", resolve(self.root, node["$ref"]) or {})
                node["$ref"] = moved[node["$ref"]]

    def _is_pointer(self, reference: str) -> bool:
        return not _DEFINITION.fullmatch(reference) and resolve(self.root, reference) is not None

    def _define(self, name: str, schema: Json) -> str:
        body = {key: value for key, value in schema.items() if key not in ("$defs", "definitions", "$schema", "$id")}
        table = self.root["$defs"] = part(self.root, "$defs")
        stem = re.sub(r"_\d+$|\W", "", name)
        while (free := f"{stem}_{2 + self._numbers[stem]}") in table:
            self._numbers[stem] += 1
        table[free] = copied(body)
        self._uses.update(_references(body))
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
            for key in _DEPENDENCIES:
                pending += [inner for inner in part(schema, key).values() if isinstance(inner, dict)]
            if (target := resolve(self.root, reference := schema.get("$ref", ""))) is None:
                continue
            if reference not in entered:
                shared = self._uses[reference] > 1
                entered[reference] = self._define(reference.rpartition("/")[2], target) if shared else reference
            schema["$ref"] = entered[reference]
            self._uses[reference] -= 1
            self._uses[schema["$ref"]] += 1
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
            rename_key(properties(holder), path[-1], new)
            if path[-1] in required(holder):
                holder["required"] = [named(name) for name in required(holder)]
            for key in (key for key in _DEPENDENCIES if isinstance(holder.get(key), dict)):
                holder[key] = {
                    named(name): [*map(named, needs)] if isinstance(needs, list) else needs
                    for name, needs in holder[key].items()
                }
            if isinstance(discriminator := holder.get("discriminator"), dict) and "propertyName" in discriminator:
                discriminator["propertyName"] = named(discriminator["propertyName"])

    def remove(self, path: Path) -> tuple[Any, bool]:
        """Returns the parameter's schema, and whether it was required."""
        schema, was_required = Json(), False
        for holder in self.holders(path[:-1]):
            schema = properties(holder).pop(path[-1], schema)
            if path[-1] in required(holder):
                holder["required"], was_required = [name for name in required(holder) if name != path[-1]], True
        self._uses.subtract(_references(schema))
        return schema, was_required

    def add(self, path: Path, schema: Any, *, needed: bool) -> None:
        """Without a schema, only makes an existing parameter required."""
        holders = self.holders(path[:-1])
        for holder in [holder for holder in holders if "properties" in holder] or holders[:1]:
            if schema is not None:
                holder["properties"] = properties(holder) | {path[-1]: copied(schema)}
                self._uses.update(_references(schema))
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
