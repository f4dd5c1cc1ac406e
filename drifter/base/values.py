"""JSON values, as every layer handles them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

Json = dict[str, Any]

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def type_of(value: Any) -> str:
    """As JSON Schema names it."""
    return _TYPES.get(type(value), "null")


def dig(value: Any, *keys: str) -> Any:
    """What the keys lead to, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def part(value: Any, *keys: str) -> Json:
    """A member that should be an object, whatever was really sent."""
    member = dig(value, *keys)
    return member if isinstance(member, dict) else {}


def as_list(value: Any) -> list[Any]:
    """For a member that may hold one thing or several."""
    return value if isinstance(value, list) else [value]


def items_of(container: Json | list[Any]) -> Iterable[tuple[str | int, Any]]:
    return container.items() if isinstance(container, dict) else enumerate(container)


def leaves(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Every scalar and empty container, with the keys and indexes that lead to it."""
    if value and isinstance(value, dict | list):
        for key, item in items_of(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with every string in it changed, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): map_text(item, change) for key, item in value.items()}
    return [map_text(item, change) for item in value] if isinstance(value, list) else value


def copied(value: Any) -> Any:
    """Unlike a deep copy, this parts what YAML anchors had joined."""
    return map_text(value, str)


def rename_key(holder: Json, old: str, new: str) -> None:
    """In place, and keeping the order."""
    if old in holder:
        keys, items = list(holder), list(holder.values())
        keys[keys.index(old)] = new
        holder.clear()
        holder.update(zip(keys, items, strict=True))
