"""How what a server returns today differs from what was recorded. Pure."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, Literal

from msgspec import Struct

from drifter.base import embedded
from drifter.base.text import clip
from drifter.base.values import Json, dig, type_of
from drifter.evaluate.facts import Fact
from drifter.schema.validate import Validator
from drifter.trace.model import Call, error_in, text_of
from drifter.upgrade.fleeting import IsFleeting, any_value, is_all_that_differs
from drifter.upgrade.needed import is_lost

# From the gravest down.
type Kind = Literal[
    "cannot be made",
    "fails",
    "breaks its schema",
    "structure",
    "lost",
    "broken before",  # on the old server too, so it shows nothing of the new one
    "added",
    "changed",  # values differ through the upgrade
    "moved",  # through the data, or for all that is known
    "not sent",
    "same",
]
BREAKING: tuple[Kind, ...] = ("cannot be made", "fails", "breaks its schema", "structure", "lost")
type Path = tuple[str, ...]

_IS_A_FIELD = re.compile(r"[$@]?[A-Za-z_][A-Za-z_ -]{0,40}\d?")
_SECTION = re.compile(r"^#{1,4} [A-Z][A-Za-z ]{1,40}$", re.MULTILINE)
_ERROR = re.compile(
    r"\W{0,6}(?:(?:\w*error|\w*exception|fatal)(?: \d+)?:|error \w+ing\b|failed to |traceback \()", re.IGNORECASE
)
_LONGEST_ERROR = 2000  # characters
_PHRASE_END = re.compile(r"""(?<=,)(?=["{\[ ])|(?<=\. )""")
_LONGEST_LINE = 200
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


def compare(
    recorded: Call, now: Call, needed: list[Fact], output_schema: Json, is_fleeting: IsFleeting = any_value
) -> Difference:
    """`needed` are the values that the task takes from the recorded result."""
    if recorded.outcome != "ok":
        return Difference("same" if now.outcome != "ok" else "moved")
    is_the_same = recorded.result == now.result
    tells_of_an_error = not is_the_same and _reads_as_an_error(now.result) and not _reads_as_an_error(recorded.result)
    if now.outcome != "ok" or tells_of_an_error:
        return Difference("fails", [clip(error_in(now.result), 200)])
    if problem := _against_its_schema(now.result or {}, output_schema):
        return Difference("breaks its schema", [problem])
    if is_the_same:
        return Difference("same")
    lost = [fact.text for fact in needed if is_lost(fact, recorded.result, now.result)][:_MOST_LISTED]
    if not lost and is_all_that_differs(is_fleeting, recorded.result, now.result):
        return Difference("same")
    old, new = _structure(recorded.result or {}), _structure(now.result or {})
    lines = _diff(recorded.result, now.result)
    if changed := list(_changed(old, new)):
        return Difference("structure", changed[:_MOST_LISTED], lines)
    if lost:
        return Difference("lost", lost, lines)
    if text_of(recorded.result).strip() and not text_of(now.result).strip():
        return Difference("structure", ["text"], lines)
    if added := [_named(path) for path in new.types if path not in old.types and path[:-1] in old.objects]:
        return Difference("added", added[:_MOST_LISTED], lines)
    return Difference("moved", [], lines)


def _reads_as_an_error(result: Json | None) -> bool:
    """Many servers report one as an ordinary result."""
    text = text_of(result)
    data = embedded.parse(text) if len(text) < _LONGEST_ERROR else None
    if isinstance(data, dict):
        return bool(data.get("error") or data.get("errors")) or data.get("ok", data.get("success")) is False
    return bool(_ERROR.match(text))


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
    filled: Counter[Path]  # how many values are not null


def _structure(result: Json) -> _Structure:
    """Of the structured content, of the JSON in each block, and the kinds of block."""
    structure = _Structure({}, Counter(), Counter(), Counter())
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
        structure.filled[path] += 1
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
    for path, having in old.members.items():
        is_always_null = new.members[path] > 1 and path not in new.types
        if having > 1 and old.filled[path] == having and is_always_null:
            yield f"{_named(path)} (now null)"
    for path, types in old.types.items():
        if path in new.types and not types & new.types[path]:
            yield f"{_named(path)} (now {' or '.join(sorted(new.types[path]))})"


def _named(path: Path) -> str:
    steps = [step for step in path[1:] if step != "[]"] or list(path[:1])
    return ".".join(steps)


def _diff(before: Json | None, after: Json | None) -> list[str]:
    old, new = _short_lines(text_of(before)), _short_lines(text_of(after))
    same = next((index for index, (ours, theirs) in enumerate(zip_longest(old, new)) if ours != theirs), 0)
    old, new = old[same : same + _MOST_LINES_COMPARED], new[same : same + _MOST_LINES_COMPARED]
    lines = []
    for tag, start, stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lines += [f"-{line}" for line in old[start:stop]] + [f"+{line}" for line in new[new_start:new_stop]]
    return [clip(line, _LONGEST_LINE) for line in lines[:_MOST_LINES_SHOWN]]


def _short_lines(text: str) -> list[str]:
    """A long one is cut into phrases, or else the change might lie in the part that is not shown."""
    lines: list[str] = []
    for line in text.splitlines():
        lines += _PHRASE_END.split(line) if len(line) >= _LONGEST_LINE else [line]
    return lines
