"""Checking a value against a JSON Schema, as its server would."""

import contextlib
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from drifter.base.values import Json
from drifter.trace.schema import Parameter, is_endless


class Violation(NamedTuple):
    message: str
    value: Any


class Validator:
    """Checks values against a schema. One that cannot be compiled accepts everything, as its server may."""

    def __init__(self, schema: Json) -> None:
        import jsonschema_rs

        self._root = Parameter.of(schema)
        self._compiled: Any = None
        if not is_endless(schema):
            with contextlib.suppress(ValueError, jsonschema_rs.ReferencingError):
                self._compiled = jsonschema_rs.validator_for(schema, offline=True, validate_formats=False)

    @staticmethod
    def of(schema: Json) -> "Validator":
        return _compiled(msgspec.json.encode(schema))

    def accepts(self, value: Any) -> bool:
        return self._compiled is None or bool(self._compiled.is_valid(value))

    def violations(self, value: Any) -> list[Violation]:
        """What a server would refuse. It fills in a required parameter that has a default, so that is not one."""
        found = []
        for error in () if self.accepts(value) else self._compiled.iter_errors(value):
            names = [step for step in error.instance_path if isinstance(step, str)]
            if error.kind.name != "required" or not self._has_default([*names, error.kind.property]):
                where = f"{'.'.join(map(str, error.instance_path))}: " if error.instance_path else ""
                found.append(Violation(where + error.message[:300], error.instance))
        return found

    def _has_default(self, names: list[str]) -> bool:
        parameter: Parameter | None = self._root
        for name in names:
            parameter = parameter and parameter.children.get(name)
        return bool(parameter and parameter.has_default)


@lru_cache(maxsize=1024)
def _compiled(schema: bytes) -> Validator:
    return Validator(msgspec.json.decode(schema))
