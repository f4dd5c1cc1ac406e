"""JSON as editors and shells save it: with comments, trailing commas or a byte order mark."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from drifter.base.errors import UsageError
from drifter.base.files import MAX_DEPTH, read_bytes
from drifter.base.values import Json, items_of

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = re.compile(rf'((?:[^"/]++|{_STRING})++)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TRAILING_COMMA = re.compile(rf'((?:[^",]++|{_STRING}|,(?!\s*+[}}\]]))++)|,')


def strict(text: str) -> str:
    """The text as standard JSON, with all else blanked, so that an error names the right line and column."""
    text = _COMMENT.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)
    return _TRAILING_COMMA.sub(lambda found: found[1] or " ", text)


def read(path: Path) -> Any:
    """Raises ValueError if it is not JSON."""
    data = read_bytes(path)
    try:
        found = json.loads(strict(data.decode(json.detect_encoding(data))), object_pairs_hook=_without_repeats)
        if _depth(found) <= MAX_DEPTH:
            return found
    except RecursionError:
        pass
    raise UsageError(f"{path} nests deeper than the limit of {MAX_DEPTH} levels.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    if len(made := dict(pairs)) < len(pairs):
        raise ValueError(f"`{Counter(key for key, _ in pairs).most_common(1)[0][0]}` is given twice in one object")
    return made


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while containers := [item for item in level if item and isinstance(item, dict | list)]:
        depth += 1
        level = [item for container in containers for _, item in items_of(container)]
    return depth


def as_clients_read(text: str) -> Any:
    """Of two equal keys the last counts, and an empty file is an empty object. Raises ValueError."""
    return json.loads(strict(text.removeprefix("\ufeff")).rstrip() or "{}")
