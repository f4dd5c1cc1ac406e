"""Checking a value against a JSON Schema, as its server would."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from drifter.base.values import Json, copied
from drifter.schema.keywords import input_schema
from drifter.schema.parameters import Parameter
from drifter.schema.references import is_endless, referrers, resolve

_MOST_SKIPPED = 100


class Mismatch(NamedTuple):
    message: str
    value: Any


class Validator:
    """A keyword that cannot be compiled, such as a pattern that only JavaScript reads, is skipped. The rest hold."""

    def __init__(self, schema: Json) -> None:
        self._root = Parameter.of(schema)
        self.skipped: list[str] = []  # the place of each such keyword, or "" for the whole schema
        self._compiled = self._compile(copied(schema))
        if self._compiled is None:
            self.skipped = [""]

    def _compile(self, schema: Json) -> Any:
        import jsonschema_rs

        for holder in list(referrers(schema)):
            if resolve(schema, holder["$ref"]) is None and not re.match(r"#\w", holder["$ref"]):
                self.skipped.append(holder.pop("$ref"))
        while not is_endless(schema) and len(self.skipped) < _MOST_SKIPPED:
            try:
                return jsonschema_rs.validator_for(schema, offline=True, validate_formats=False)
            except (ValueError, jsonschema_rs.ReferencingError) as error:
                place = getattr(error, "instance_path", None) or ["$schema"]
                if not _remove(schema, place):
                    return None
                self.skipped.append(".".join(map(str, place)))
        return None

    @staticmethod
    def of(schema: Json) -> "Validator":
        return _compiled(msgspec.json.encode(schema))

    def accepts(self, value: Any) -> bool:
        return self._compiled is None or bool(self._compiled.is_valid(value))

    def violations(self, value: Any) -> list[Mismatch]:
        """What a server would refuse. It fills in a required parameter that has a default, so that is not one."""
        if self.accepts(value):
            return []
        found = []
        for error in self._compiled.iter_errors(value):
            names = [step for step in error.instance_path if isinstance(step, str)]
            if error.kind.name != "required" or not self._has_default([*names, error.kind.property]):
                where = f"{'.'.join(map(str, error.instance_path))}: " if error.instance_path else ""
                found.append(Mismatch(where + error.message[:300], error.instance))
        return found

    def _has_default(self, names: list[str]) -> bool:
        parameter: Parameter | None = self._root
        for name in names:
            parameter = parameter and parameter.children.get(name)
        return bool(parameter and parameter.has_default)


def skipped_keywords(tools: Iterable[Json]) -> list[str]:
    """Each after its tool's name."""
    places = ((tool["name"], place) for tool in tools for place in Validator.of(input_schema(tool)).skipped)
    return [f"{name}: {place or 'its whole schema'}" for name, place in places]


def _remove(schema: Json, place: list[str | int]) -> bool:
    """Of a list with a bad member, the whole keyword goes."""
    while place and isinstance(place[-1], int):
        place = place[:-1]
    holder: Any = schema
    for step in place[:-1]:
        holder = holder.get(step) if isinstance(holder, dict) else holder[step]
    if not (place and isinstance(holder, dict) and place[-1] in holder):
        return False
    del holder[place[-1]]
    return True


@lru_cache(maxsize=1024)
def _compiled(schema: bytes) -> Validator:
    return Validator(msgspec.json.decode(schema))
