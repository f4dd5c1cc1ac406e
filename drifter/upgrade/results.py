"""How what a server returns today differs from what was recorded. Pure."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal

from msgspec import Struct

from drifter.base import embedded
from drifter.base.text import clip
from drifter.base.values import Json, dig, type_of
from drifter.evaluate.facts import Fact
from drifter.evaluate.mentions import Text
from drifter.replay.noise import without_noise
from drifter.schema.validate import Validator
from drifter.trace import ids
from drifter.trace.model import Call, text_of

# From the gravest down. changed: values differ through the upgrade. moved: through the data, or for all that is known.
Kind = Literal[
    "cannot be made", "fails", "breaks its schema", "structure", "lost", "added", "changed", "moved", "not sent", "same"
]
BREAKING: tuple[Kind, ...] = ("cannot be made", "fails", "breaks its schema", "structure", "lost")
Path = tuple[str, ...]

_IS_A_FIELD = re.compile(r"[$@]?[A-Za-z_][A-Za-z_ -]{0,40}\d?")
_SECTION = re.compile(r"^#{1,4} [A-Z][A-Za-z ]{1,40}$", re.MULTILINE)
_MOST_LISTED = 5
_MOST_LINES_SHOWN = 12
_MOST_LINES_COMPARED = 2000


class Difference(Struct, omit_defaults=True):
    kind: Kind
    names: list[str] = []  # of keys, sections or facts; or the error
    lines: list[str] = []  # the start of a diff of the two texts

    @property
    def breaks(self) -> bool:
        return self.kind in BREAKING


def compare(recorded: Call, now: Call, needed: list[Fact], output_schema: Json) -> Difference:
    """`needed` are the values that the task takes from the recorded result."""
    if recorded.outcome != "ok":
        return Difference("same" if now.outcome != "ok" else "moved")
    if now.outcome != "ok":
        return Difference("fails", [clip(str(dig(now.result, "message") or text_of(now.result)), 200)])
    if problem := _against_its_schema(now.result or {}, output_schema):
        return Difference("breaks its schema", [problem])
    if recorded.result == now.result:
        return Difference("same")
    before, after = without_noise(recorded.result, None), without_noise(now.result, None)
    lost = [fact.text for fact in needed if not holds(now.result, fact)]
    if before == after or ids.minted(before, after):
        return Difference("lost", lost[:_MOST_LISTED]) if lost else Difference("same")
    old, new = _structure(recorded.result or {}), _structure(now.result or {})
    lines = _diff(recorded.result, now.result)
    if changed := list(_changed(old, new)):
        return Difference("structure", changed[:_MOST_LISTED], lines)
    if lost:
        return Difference("lost", lost[:_MOST_LISTED], lines)
    if added := [_named(path) for path in new.types if path not in old.types and path[:-1] in old.objects]:
        return Difference("added", added[:_MOST_LISTED], lines)
    return Difference("moved", [], lines)


def holds(result: Json | None, fact: Fact) -> bool:
    """Only the text around a literal occurrence is read, since a result can be far longer than an answer."""
    text = text_of(result) + "\n" + str(dig(result, "structuredContent") or "")
    if Text(text).holds(fact.kind, fact.key):
        return True
    folded = text.casefold()
    places = (folded.find(spelling.casefold()) for spelling in (fact.key, fact.text))
    return any(Text(text[max(0, at - 50) : at + 300]).holds(fact.kind, fact.key) for at in places if at >= 0)


def _against_its_schema(result: Json, schema: Json) -> str:
    if not schema:
        return ""
    if "structuredContent" not in result:
        return "it has no `structuredContent`"
    return next((violation.message for violation in Validator.of(schema).violations(result["structuredContent"])), "")


class _Structure(Struct):
    types: dict[Path, set[str]]
    members: Counter[Path]  # how many of its objects have each key
    objects: Counter[Path]


def _structure(result: Json) -> _Structure:
    """Of the structured content, of the JSON in each block, and the kinds of block."""
    structure = _Structure({}, Counter(), Counter())
    parts: Json = {"structuredContent": result["structuredContent"]} if "structuredContent" in result else {}
    for block in result.get("content") or result.get("contents") or ():
        text = dig(block, "text")
        if isinstance(text, str) and (inner := embedded.parse(text)) is not None:
            parts.setdefault("JSON", []).append(inner)
        elif isinstance(text, str):
            parts["text"] = dict.fromkeys(_sections(text), "") | parts.get("text", {})
        else:
            parts[str(dig(block, "type"))] = ""
    _walk(parts, (), structure)
    return structure


def _sections(text: str) -> list[str]:
    """The headings of a reply that is laid out as a report, and does not merely quote a document."""
    return [heading.lstrip("# ") for heading in _SECTION.findall(text)] if text.startswith("### ") else []


def _walk(value: Any, path: Path, structure: _Structure) -> None:
    if value is not None:
        structure.types.setdefault(path, set()).add(type_of(value).replace("integer", "number"))
    if isinstance(value, list):
        for item in value:
            _walk(item, (*path, "[]"), structure)
    elif isinstance(value, dict):
        structure.objects[path] += 1
        for key, item in value.items():
            is_a_field = bool(_IS_A_FIELD.fullmatch(key))  # and not an id or a date, which is data
            if is_a_field:
                structure.members[(*path, key)] += 1
            _walk(item, (*path, key if is_a_field else "*"), structure)


def _changed(old: _Structure, new: _Structure) -> Iterator[str]:
    """A key counts as gone only if every object had it and none has: one that some rows lack is data."""
    for path, having in old.members.items():
        if having == old.objects[path[:-1]] and new.objects[path[:-1]] and not new.members[path]:
            yield _named(path)
    for path, types in old.types.items():
        if path in new.types and not types & new.types[path]:
            yield f"{_named(path)} (now {' or '.join(sorted(new.types[path]))})"


def _named(path: Path) -> str:
    steps = [step for step in path[1:] if step != "[]"] or list(path[:1])
    return ".".join(steps)


def _diff(before: Json | None, after: Json | None) -> list[str]:
    old, new = (text_of(result).splitlines()[:_MOST_LINES_COMPARED] for result in (before, after))
    lines = []
    for tag, start, stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lines += [f"-{line}" for line in old[start:stop]] + [f"+{line}" for line in new[new_start:new_stop]]
    return [clip(line, 200) for line in lines[:_MOST_LINES_SHOWN]]
