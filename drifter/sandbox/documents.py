"""The changes to a text: by key in a data file, by section in prose, and by line in anything else."""

import hashlib
import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import Any

import msgspec

from drifter.base import yamlfile
from drifter.base.errors import UsageError
from drifter.base.text import clip
from drifter.trace.model import Delta

_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": json.loads,
    ".jsonl": lambda text: [json.loads(line) for line in text.splitlines() if line.strip()],
    ".toml": lambda text: msgspec.to_builtins(tomllib.loads(text)),
    ".yaml": lambda text: _only(yamlfile.parse(text.encode(), "")),
    ".yml": lambda text: _only(yamlfile.parse(text.encode(), "")),
}
_PROSE = (".md", ".markdown", ".txt", ".rst")
_HEADING = re.compile(r"^(#{1,6} .*)$", re.MULTILINE)
_IDENTITIES = ("id", "name", "key", "title", "path")
_WORDS_OF_A_SENTENCE = 5  # fewer may be a name, which nobody rewords
_MOST_LINES_ALIGNED = 5000  # beyond this, what lies between the first and the last change is one passage


def deltas(place: list[str], before: bytes | None, after: bytes) -> Iterator[Delta]:
    """The last step of `place` is the file's name."""
    if before == after:
        return
    try:
        old, new = (before or b"").decode("utf-8-sig"), after.decode("utf-8-sig")
    except UnicodeDecodeError:
        old = new = "\0"
    if "\0" in old + new:
        yield Delta(place, now=hashlib.sha256(after).hexdigest()[:12], opaque=True)
        return
    suffix = PurePosixPath(place[-1]).suffix.lower()
    if suffix in _PARSERS and (parsed := _parsed(suffix, old, new)):
        yield from _of_data(place, *parsed)
    elif before is None:
        yield Delta(place, now=new.strip())
    elif suffix in _PROSE:
        yield from _of_prose(place, old, new)
    else:
        for line, was, now in _passages(old, new):
            yield Delta([*place, f"line {line}"], was or None, now or None)


def _only(documents: list[Any]) -> Any:
    return documents[0] if len(documents) == 1 else documents


def _parsed(suffix: str, old: str, new: str) -> tuple[Any, Any] | None:
    try:
        return (_PARSERS[suffix](old) if old.strip() else None), _PARSERS[suffix](new)
    except (ValueError, RecursionError, UsageError):
        return None


def _of_data(place: list[str], old: Any, new: Any) -> Iterator[Delta]:
    if old == new and type(old) is type(new):
        return
    if new and isinstance(new, dict) and isinstance(old, dict | None):
        for key in (old or {}) | new:
            yield from _of_data([*place, str(key)], (old or {}).get(key), new.get(key))
    elif isinstance(new, list) and isinstance(old, list | None) and (old or new):
        yield from _of_list(place, old or [], new)
    else:
        yield Delta(place, _scalar(old), _scalar(new))


def _of_list(place: list[str], old: list[Any], new: list[Any]) -> Iterator[Delta]:
    if all(isinstance(item, dict) for item in old + new):
        before, after = _by_identity(old), _by_identity(new)
        added = {name: item for name, item in after.items() if name not in before}
        after = {name: item for name, item in after.items() if name in before} | _by_position(added)
        for name in before | after:
            if name.startswith("{"):  # it has no identity but its contents
                if (name in before) != (name in after):
                    yield Delta([*place, name], "there" if name in before else None, "there" if name in after else None)
            else:
                yield from _of_data([*place, name], before.get(name), after.get(name))
        return
    ours, theirs = (Counter(str(_scalar(item)) for item in items) for items in (old, new))
    if ours == theirs:  # only the order has changed
        yield Delta(place, _scalar(old), _scalar(new))
    else:
        was, now = ("\n".join(sorted(items.elements())) or None for items in (ours - theirs, theirs - ours))
        yield Delta(place, was, now)


def _by_identity(items: list[dict[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in items:
        key = next((key for key in _IDENTITIES if isinstance(item.get(key), str | int)), None)
        name = f"{key} {item[key]}" if key else json.dumps(item, sort_keys=True, ensure_ascii=False)
        while name in found:
            name += " again"
        found[name] = item
    return found


def _by_position(added: dict[str, Any]) -> dict[str, Any]:
    """Renames the new items whose own names could differ for the same job.

    One with no identity is named by its contents, whose prose may be reworded. The number that each of several gets
    depends on the order in which they were made.
    """
    are_numbered = len(added) > 1 and all(type(item.get("id")) is int for item in added.values())
    kept, rows = {}, []
    for name, item in added.items():
        if are_numbered:
            rows.append({key: value for key, value in item.items() if key != "id"})
        elif name.startswith("{") and any(map(_is_prose, item.values())):
            rows.append(item)
        else:
            kept[name] = item
    rows.sort(key=lambda row: [repr(value) for value in sorted(row.values(), key=_is_prose)])
    return kept | {f"new row {number}": row for number, row in enumerate(rows, 1)}


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and len(value.split()) >= _WORDS_OF_A_SENTENCE


def _scalar(value: Any) -> Any:
    return json.dumps(value, sort_keys=True, ensure_ascii=False) if isinstance(value, dict | list) else value


def _of_prose(place: list[str], old: str, new: str) -> Iterator[Delta]:
    """Where in its section a line was added is no part of the job."""
    headings, current = [""], ""
    for line in old.splitlines():
        current = line if _HEADING.match(line) else current
        headings.append(current)
    sections: dict[str, tuple[list[str], list[str]]] = {}
    for number, was, now in _passages(old, new):
        heading = headings[number if was else number - 1]
        removed, added = sections.setdefault(heading, ([], []))
        removed.append(was)
        added.append(now)
    for heading, (removed, added) in sections.items():
        where = [*place, f"under {clip(heading.lstrip('# '), 60)}"] if heading else place
        yield Delta(where, "\n".join(removed).strip() or None, "\n".join(added).strip() or None)


def _passages(old: str, new: str) -> Iterator[tuple[int, str, str]]:
    """The line at which each starts in the old text, what was there, and what is. Blank lines do not count."""
    numbered = [(number, line.rstrip()) for number, line in enumerate(old.splitlines(), 1) if line.strip()]
    ours, theirs = [line for _, line in numbered], [line.rstrip() for line in new.splitlines() if line.strip()]
    same_start = _common_length(ours, theirs)
    same_end = _common_length(ours[same_start:][::-1], theirs[same_start:][::-1])
    ours, theirs = ours[same_start : len(ours) - same_end], theirs[same_start : len(theirs) - same_end]
    if max(len(ours), len(theirs)) > _MOST_LINES_ALIGNED:
        spans = [(0, len(ours), 0, len(theirs))]
    else:
        spans = [span[1:] for span in SequenceMatcher(None, ours, theirs).get_opcodes() if span[0] != "equal"]
    for start, stop, new_start, new_stop in spans:
        index = same_start + start
        if stop > start:
            line = numbered[index][0]
        else:
            line = numbered[index - 1][0] + 1 if index else 1
        yield line, "\n".join(ours[start:stop]), "\n".join(theirs[new_start:new_stop])


def _common_length(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (ours, theirs) in pairs if ours != theirs), min(len(first), len(second)))
