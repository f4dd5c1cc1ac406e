"""YAML as people mean it: `no` and dates stay text, duplicate keys are errors, and aliases cannot explode."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import yaml

from drifter.base.errors import UsageError
from drifter.base.files import read_bytes

MAX_DEPTH = 100
MAX_VALUES = 20_000_000
MAX_ALIAS_GROWTH = 200

_CONSTANTS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,400})(\.\d+)?([eE][-+]?\d+)?$", re.ASCII)


def typed(text: str) -> Any:
    """An unquoted scalar as the JSON value that it spells."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text[0] <= "9" and (number := _NUMBER.match(text)):
        return float(text) if number.lastindex else int(text)
    return text


def textual(text: str) -> str | None:
    """An unquoted scalar as it was typed, for a reader that knows which type it wants."""
    return None if _CONSTANTS.get(text, text) is None else text


class _Refused(Exception):
    pass


class _Builder:
    """Builds values straight from the parser's events, which is several times faster than `yaml.load`."""

    def __init__(self, data: bytes, scalar: Callable[[str], Any]) -> None:
        self.next: Callable[[], Any] = yaml.CSafeLoader(data).get_event
        self.scalar = scalar
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0
        self.limit = min(MAX_VALUES, 10_000 + MAX_ALIAS_GROWTH * len(data) // 10)

    def documents(self) -> list[Any]:
        found = []
        while event := self.next():
            if isinstance(event, yaml.DocumentStartEvent):
                found.append(self.value(self.next(), 0))
        return found

    def value(self, event: Any, depth: int) -> Any:
        kind, before = type(event), self.size
        self.size += 1
        if kind is yaml.ScalarEvent:
            made = event.value if event.style or event.tag else self.scalar(event.value)
        elif kind is yaml.AliasEvent:
            return self.alias(event)
        elif depth > MAX_DEPTH:
            raise _Refused(event, f"values nest deeper than the limit of {MAX_DEPTH} levels")
        elif kind is yaml.MappingStartEvent:
            made = self.mapping(depth + 1)
        else:
            made = []
            while type(item := self.next()) is not yaml.SequenceEndEvent:
                made.append(self.value(item, depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = made, self.size - before
        return made

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise _Refused(event, f"`*{event.anchor}` names no finished anchor. Put text that starts with * in quotes")
        made, size = self.anchors[event.anchor]
        self.size += size
        if self.size > self.limit:
            raise _Refused(event, f"aliases expand to more than {self.limit:,} values. Write the values out")
        return made

    def mapping(self, depth: int) -> dict[str, Any]:
        made: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(key := self.next()) is not yaml.MappingEndEvent:
            if type(key) is not yaml.ScalarEvent:
                raise _Refused(key, "a key must be text. Put a value that holds braces in quotes")
            if key.value in made:
                raise _Refused(key, f"`{key.value}` is given twice. Keep one")
            value = self.value(self.next(), depth)
            if key.value != "<<" or key.style:
                made[key.value] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise _Refused(key, "`<<` can merge only mappings")
                merged = source | merged
        return merged | made if merged else made


def parse(data: bytes, name: object, scalar: Callable[[str], Any] = typed) -> list[Any]:
    try:
        return _Builder(data, scalar).documents()
    except _Refused as refusal:
        event, problem = refusal.args
        raise UsageError(f"{name}:{event.start_mark.line + 1}: {problem}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(
            f"{name}:{line}: this is not valid YAML ({error.problem}). Indent with spaces, and put text that holds "
            "`: `, `#` or braces in quotes."
        ) from None
    except yaml.YAMLError:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def read(path: Path, scalar: Callable[[str], Any] = typed) -> list[Any]:
    """Every document in the file."""
    return parse(read_bytes(path), path, scalar)


def place(path: Path, steps: Sequence[str | int], document: int = 0) -> str:
    """`file:line` of the value that these keys and indexes lead to, or of the nearest one that exists."""
    nodes = list(yaml.compose_all(read_bytes(path), yaml.CSafeLoader))
    node = nodes[document] if nodes else None
    line = node.start_mark.line if node else 0
    for step in steps:
        if isinstance(node, yaml.MappingNode):
            entries = {key.value: (key, value) for key, value in node.value}
        else:
            entries = (
                {n: (item, item) for n, item in enumerate(node.value)} if isinstance(node, yaml.SequenceNode) else {}
            )
        if step not in entries:
            break
        marker, node = entries[step]
        line = marker.start_mark.line
    return f"{path}:{line + 1}"


class _Dumper(yaml.CSafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else "'" if typed(text) != text else ""
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(*documents: Any) -> str:
    """Block YAML in the order given. An object that occurs twice is written once, with an anchor."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
