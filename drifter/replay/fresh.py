"""Which arguments of a write an agent makes up afresh each time, so that another value is the same request."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from drifter.base.text import singular, word_set, words
from drifter.base.values import leaves, map_text
from drifter.trace.digest import PROSE, TIME, UUID, kind_of
from drifter.trace.model import Call, Recording
from drifter.trace.normalise import is_path
from drifter.trace.risk import DESTRUCTIVE_VERBS, runs_code
from drifter.trace.schema import Parameter, Path

NONCE = "n"


_PROSE_NAMES = word_set(
    "message msg title note text body comment description summary reason subject content memo remark caption "
    "observation explanation justification rationale feedback thought headline detail"
)
_EXACT_NAMES = word_set(
    "query q search filter pattern regex command cmd code script sql expression prompt question id ref name key "
    "amount price path file url uri selector old find match label tag status state type to recipient address"
)
_MOMENTS = word_set("timestamp now created updated modified sent logged recorded occurred generated submitted ts")
_NONCES = (
    {"idempotency"},
    {"idempotent"},
    {"nonce"},
    {"correlation"},
    {"dedupe"},
    {"trace", "id"},
    {"client", "token"},
)
# With these the text is the request itself, and the reply is made from it.
_COMPUTING = word_set(
    "type fill press search find ask chat translate generate summarize classify convert render encode"
)
_PROSE_FILE = re.compile(r"(?!requirements|CMake|constraints).*\.(?i:md|txt|rst|markdown|log|text)|[^.A-Z]*")


def tool_may_vary(name: str) -> bool:
    return not runs_code(name) and not _COMPUTING.intersection(words(name))


def _must_be_exact(name: str) -> bool:
    parts = [singular(word) for word in words(name)]
    return not parts or parts[-1] in _EXACT_NAMES or parts[0] in ("old", "search", "find", "query", "match", "original")


def role_of(parameter: Parameter, tool: str) -> str | None:
    """The kind of value that may vary here, going by the schema."""
    parts = {singular(word) for word in words(parameter.name)}
    said = parameter.description.lower()
    if any(marks <= parts for marks in _NONCES) or "idempoten" in said:
        return NONCE
    if _must_be_exact(parameter.name) or parameter.get("enum") or parameter.get("pattern"):
        return None
    if parts & _MOMENTS and not parts & {"since", "before", "after", "start", "end", "until", "from"}:
        return TIME
    if DESTRUCTIVE_VERBS.intersection(words(tool)) and not parts & {"reason", "justification", "rationale"}:
        return None  # here a text says what is to be removed
    return PROSE if parts & _PROSE_NAMES and not {"sql", "query", "code", "command"} & set(words(said)) else None


def writes_data(arguments: Any) -> bool:
    """Whether the request names a file whose contents a program will read, however much they look like prose."""
    values = [(str(path[-1]), value) for path, value in leaves(arguments) if path and isinstance(value, str)]
    return any(is_path(name, text) and not _PROSE_FILE.fullmatch(posixpath.basename(text)) for name, text in values)


def always_different(recordings: list[Recording], is_write: Callable[[Call], bool]) -> dict[tuple[str, str, Path], str]:
    """The arguments in which a task's recordings of one write all differ, with the kind of value that they hold."""
    seen: dict[tuple[str, str, Path, str, str], list[tuple[int, str]]] = defaultdict(list)
    for number, recording in enumerate(recordings if len(recordings) > 1 else ()):
        for index, call in enumerate(recording.calls):
            for steps, value in leaves(call.arguments) if is_write(call) else ():
                path = tuple(step for step in steps if isinstance(step, str))
                kind = kind_of(value) if isinstance(value, str) else None
                if kind in (PROSE, TIME, UUID) and not (
                    _is_exact(path, kind) or _was_read(value, recording.calls[:index])
                ):
                    rest = json.dumps(map_text(call.arguments, _blank), sort_keys=True)
                    seen[call.server, call.name, path, kind, rest].append((number, value))
    return {
        (server, name, path): kind
        for (server, name, path, kind, _), found in seen.items()
        if len(found) == len(dict(found)) == len({value for _, value in found}) == len(recordings)
    }


def _is_exact(path: Path, kind: str) -> bool:
    return _must_be_exact(path[-1]) and not (kind == UUID and words(path[-1])[-1:] in (("id",), ("key",)))


def _blank(text: str) -> str:
    return "" if kind_of(text) in (PROSE, TIME, UUID) else text


def _was_read(value: str, earlier: list[Call]) -> bool:
    return any(value in text for call in earlier for _, text in leaves(call.result) if isinstance(text, str))
