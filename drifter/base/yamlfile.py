"""YAML as people mean it: `no` and dates stay text, duplicate keys are errors, and aliases cannot explode."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from drifter.base.errors import UsageError
from drifter.base.files import MAX_BYTES, MAX_DEPTH, read_bytes
from drifter.base.values import as_list

MAX_VALUES = 20_000_000
MAX_VALUES_PER_BYTE = 20

_CONSTANTS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_TOO_DEEP = f"values nest deeper than the limit of {MAX_DEPTH} levels"
_ADVICE = {
    "\u00a0": "Replace the no-break space here, which came with copied text, with a plain one.",
    "```": "Remove the ``` lines, which belong to Markdown.",
    "\t": "Indent with spaces, and not with tabs.",
    "": "Check the indentation, and put text that holds `: `, `#` or braces in quotes.",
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
    """Takes the parser's event, and what is wrong there."""


class _Anchored(NamedTuple):
    """A value, and its measures with every alias in it written out."""

    value: Any
    size: int
    length: int
    height: int


class _Builder:
    """Builds values straight from the parser's events, which is several times faster than `yaml.load`."""

    def __init__(self, data: bytes, scalar: Callable[[str], Any]) -> None:
        self.next: Callable[[], Any] = yaml.CSafeLoader(data).get_event
        self.scalar = scalar
        self.anchors: dict[str, _Anchored] = {}
        self.limit = min(MAX_VALUES, 10_000 + MAX_VALUES_PER_BYTE * len(data))
        self.size = self.deepest = 0
        self.added = 0  # the characters that aliases stand for
        self.end: Any = None  # the event that closed the latest collection

    def documents(self) -> list[Any]:
        found = []
        while event := self.next():
            if isinstance(event, yaml.DocumentStartEvent):
                found.append(self.value(self.next(), 0))
        return found

    def value(self, event: Any, depth: int) -> Any:
        if event.anchor:
            return self.alias(event, depth) if type(event) is yaml.AliasEvent else self.anchored(event, depth)
        self.size += 1
        if type(event) is yaml.ScalarEvent:
            return event.value if event.style or event.tag else self.scalar(event.value)
        if depth > self.deepest:
            self.reach(event, depth)
        return self.mapping(depth + 1) if type(event) is yaml.MappingStartEvent else self.sequence(depth + 1)

    def reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise _Refused(event, _TOO_DEEP)
        self.deepest = max(self.deepest, depth)

    def anchored(self, event: Any, depth: int) -> Any:
        name, size, added, deepest = event.anchor, self.size, self.added, self.deepest
        event.anchor, self.end, self.deepest = None, event, depth
        made = self.value(event, depth)
        length = self.end.end_mark.index - event.start_mark.index + self.added - added
        self.anchors[name] = _Anchored(made, self.size - size, length, self.deepest - depth)
        self.reach(event, deepest)
        return made

    def alias(self, event: Any, depth: int) -> Any:
        if (anchored := self.anchors.get(event.anchor)) is None:
            raise _Refused(event, f"`*{event.anchor}` names no finished anchor. Put text that starts with * in quotes")
        self.reach(event, depth + anchored.height)
        self.size += anchored.size
        self.added += anchored.length
        if self.size > self.limit or self.added > MAX_BYTES:
            limit = f"{self.limit:,} values" if self.size > self.limit else f"{MAX_BYTES >> 20} MB"
            raise _Refused(event, f"aliases expand to more than {limit}. Use fewer of them")
        return anchored.value

    def sequence(self, depth: int) -> list[Any]:
        made = []
        while type(item := self.next()) is not yaml.SequenceEndEvent:
            made.append(self.value(item, depth))
        self.end = item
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
            for source in as_list(value):
                if not isinstance(source, dict):
                    raise _Refused(key, "`<<` can merge only mappings")
                merged = source | merged
        self.end = key
        return merged | made if merged else made


def parse(data: bytes, name: object, scalar: Callable[[str], Any] = typed) -> list[Any]:
    try:
        return _Builder(data, scalar).documents()
    except _Refused as refusal:
        event, problem = refusal.args
        raise UsageError(f"{name}:{event.start_mark.line + 1}: {problem}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):
            raise UsageError(f"{name}:{line}: {_TOO_DEEP}.") from None
        near = b"\n".join(data.split(b"\n", line)[max(0, line - 2) : line])
        advice = next(advice for sign, advice in _ADVICE.items() if sign.encode() in near)
        raise UsageError(f"{name}:{line}: this is not valid YAML ({error.problem}). {advice}") from None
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
        if step not in (entries := _entries(node)):
            break
        marker, node = entries[step]
        line = marker.start_mark.line
    return f"{path}:{line + 1}"


def _entries(node: Any) -> dict[str | int, tuple[Any, Any]]:
    """For each key or index, the node that marks its line, and its value."""
    if isinstance(node, yaml.MappingNode):
        return {key.value: (key, value) for key, value in node.value}
    return {n: (item, item) for n, item in enumerate(node.value)} if isinstance(node, yaml.SequenceNode) else {}


class _Dumper(yaml.CSafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = ""
        if "\n" in text:
            style = "|"
        elif typed(text) != text:
            style = "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(*documents: Any) -> str:
    """Block YAML in the order given. An object that occurs twice is written once, with an anchor."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
