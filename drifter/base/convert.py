"""Turning what a file holds into typed values, with errors that name the line and the fix."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import inspect

from drifter.base.errors import UsageError, suggest

type Steps = Sequence[str | int]
_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_ONE_OR_MANY = ("answer_contains", "answer_lacks", "facts", "ignore", "names", "patterns", "turns", "operators")
_PLAIN_WORDS = {"`str`": "text", "`array`": "a list", "`object`": "a mapping", "`int`": "a whole number"}


def convert[T](value: Any, kind: type[T], place: Callable[[Steps], str], hints: Mapping[str, str] = {}) -> T:
    """`place` says where a path of keys is in the file; `hints` explains keys that people expect but do not exist."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        value = _Tidier(place, hints).tidy(value, inspect.type_info(kind), ())
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).replace(" | null", "").partition(" - at ")
        steps = [int(index) if index else key for key, index in re.findall(r"\.(\w+)|\[(\d+)]", where)]
        for jargon, plain in _PLAIN_WORDS.items():
            problem = problem.replace(jargon, plain)
        key = next((f"`{step}`: " for step in reversed(steps) if isinstance(step, str)), "")
        raise UsageError(f"{place(steps)}: {key}{problem[0].lower()}{problem[1:].rstrip('.')}.") from None


class _Tidier:
    """Accepts what can mean only one thing (an empty section, `yes`), and refuses unknown names helpfully."""

    def __init__(self, place: Callable[[Steps], str], hints: Mapping[str, str]) -> None:
        self.place, self.hints = place, hints

    def tidy(self, value: Any, kind: inspect.Type, steps: Steps) -> Any:
        match kind, value:
            case inspect.Metadata(), _:
                return self.tidy(value, kind.type, steps)
            case inspect.UnionType(), _:
                return self.tidy(value, _member_for(value, kind), steps)
            case inspect.StructType(), dict():
                return self.fields(value, kind, steps)
            case inspect.ListType(), list():
                return [self.tidy(item, kind.item_type, (*steps, n)) for n, item in enumerate(value)]
            case inspect.ListType(), str() if steps and steps[-1] in _ONE_OR_MANY:
                return [value]
            case inspect.DictType(), dict():
                return {key: self.tidy(item, kind.value_type, (*steps, key)) for key, item in value.items()}
            case inspect.BoolType(), str():
                return _BOOLEANS.get(value.lower(), value)
            case inspect.StrType(), int():
                return str(value)
            case inspect.LiteralType(), str() if isinstance(kind.values[0], str):
                if value.lower() not in kind.values:
                    advice = suggest(value, map(str, kind.values))
                    raise UsageError(f"{self.place(steps)}: `{value}` is not a known {steps[-1]}. {advice}")
                return value.lower()
        return value

    def fields(self, value: dict[str, Any], kind: inspect.StructType, steps: Steps) -> dict[str, Any]:
        known = {field.encode_name: field.type for field in kind.fields}
        for key in value:
            if key not in known and kind.forbid_unknown_fields:
                advice = self.hints.get(key) or suggest(key, known)
                raise UsageError(f"{self.place((*steps, key))}: unknown key `{key}`. {advice}")
        given = {key: item for key, item in value.items() if key in known and item is not None}
        return {key: self.tidy(item, known[key], (*steps, key)) for key, item in given.items()}


def _member_for(value: Any, union: inspect.UnionType) -> inspect.Type:
    """The one for mappings if the value is a mapping, and otherwise the first of the rest."""
    for member in union.types:
        if isinstance(member, inspect.StructType | inspect.DictType) == isinstance(value, dict):
            return member
    return union.types[0]
