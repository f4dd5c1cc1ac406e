"""What each argument of a tool is for.

Most arguments must match exactly. A few are made up afresh by an agent on every write, such as a commit message or an
idempotency key, and a few only describe another argument. The user's word counts first, then what the recordings
show, and last the parameter's name.
"""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from drifter.base.text import word_set, words
from drifter.base.values import leaves, map_text
from drifter.classify import names
from drifter.corpus.tokens import Kind, kind_of
from drifter.replay.noise import is_near
from drifter.schema.parameters import Parameter, Path
from drifter.trace.model import Call, Recording
from drifter.trace.normalise import is_path
from drifter.trace.run import Role

MADE_UP: frozenset[Role] = frozenset(("prose", "time", "nonce", "trace"))
type Evidence = dict[tuple[str, str], dict[Path, Role]]  # by server and tool

_PROSE_FILE = re.compile(r"(?!requirements|CMake|constraints).*\.(?i:md|txt|rst|markdown|log|text)|[^.A-Z]*")
_DESCRIBES = re.compile(r"human[- ]readable", re.IGNORECASE)
_CODE_IN_DESCRIPTION = word_set("sql query code command")
_ROLE_OF_KIND: dict[str, Role] = {Kind.PROSE: "prose", Kind.TIME: "time", Kind.UUID: "trace"}


def may_vary(tool: str) -> bool:
    """In a tool that runs code or computes from a text, the text is the request."""
    return not names.runs_code(tool) and names.COMPUTING.isdisjoint(words(tool))


def role_by_name(parameter: Parameter, siblings: list[str], tool: str, *, varies: bool) -> Role:
    """`varies` says whether this is a write in which something can be made up at all."""
    name, last = parameter.name, names.last_word(parameter.name)
    if _is_label(parameter, siblings):
        return "label"
    if last in names.POINTERS and names.has(tool, names.GESTURES):
        return "pointer"
    if varies and (role := _made_up_role(parameter, tool)):
        return role
    if last in names.IDENTIFIERS or parameter.allowed:
        return "id"
    is_an_edit = names.has(name, ("old", "new")) and last in ("text", "string", "str", "content")
    if is_an_edit or (last in names.CODE and names.runs_code(tool)):
        return "code"
    return "path" if is_path(name, "a") else "exact"


def _is_label(parameter: Parameter, siblings: list[str]) -> bool:
    """`element: Submit button` beside `ref: e12`, where the schema says that the first is only for people."""
    has_pointer = any(names.last_word(name) in names.POINTERS for name in siblings if name != parameter.name)
    return has_pointer and bool(_DESCRIBES.match(parameter.description))


def _made_up_role(parameter: Parameter, tool: str) -> Role | None:
    name, said = parameter.name, parameter.description.lower()
    if names.has(name, names.NONCES) or "idempoten" in said or words(name) == ("client", "token"):
        return "nonce"
    if names.has(name, names.TRACES) and names.last_word(name) == "id":
        return "trace"
    if _is_exact(name) or parameter.get("enum") or parameter.get("pattern"):
        return None
    if _CODE_IN_DESCRIPTION.isdisjoint(words(said)) and _is_free_text(name, tool):
        return "prose"
    return None


def _is_free_text(name: str, tool: str) -> bool:
    """A `title` is free text in `create_issue`, and names a thing in `reserve_book`."""
    verbs = set(words(tool))
    if verbs & names.DESTROYING:
        return names.has(name, names.REASONS)
    if verbs & names.COMPOSING and names.has(name, names.TITLES):
        return True
    if verbs & (names.COMPOSING | names.AMENDING) and names.has(name, names.CONTENTS):
        return True
    return names.has(name, names.PROSE)


def _is_exact(name: str) -> bool:
    if not words(name):
        return True
    last, first = names.last_word(name), words(name)[0]
    selects = first in ("old", "original", "search", "find", "query", "match")
    return selects or last in names.EXACT or last in names.IDENTIFIERS or last in names.CODE


def writes_data(arguments: Any) -> bool:
    """Whether the request names a file whose contents a program will read, however much they look like prose."""
    paths = (text for path, text in _texts(arguments) if is_path(path[-1], text))
    return any(not _PROSE_FILE.fullmatch(posixpath.basename(path)) for path in paths)


def roles_in_evidence(recordings: list[Recording], is_write: Callable[[Call], bool]) -> tuple[Evidence, Evidence]:
    """The arguments that the recordings show to vary, and those that they show to hold the present moment."""
    varying: Evidence = defaultdict(dict)
    for (server, tool, path, kind, _), found in _candidates(recordings, is_write).items():
        once_in_each = len(found) == len(dict(found))
        distinct = len({value for _, value in found})
        if once_in_each and distinct > 1 and 2 * distinct > len(recordings):
            varying[server, tool][path] = _ROLE_OF_KIND[kind]
    return varying, _moments(recordings, is_write)


def _candidates(
    recordings: list[Recording], is_write: Callable[[Call], bool]
) -> dict[tuple[str, str, Path, Kind, str], list[tuple[int, str]]]:
    """Values that an agent may have made up, with their recordings, grouped by all else in their calls."""
    found = defaultdict(list)
    for number, recording in enumerate(recordings if len(recordings) > 1 else []):
        for index, call in enumerate(recording.calls):
            if not is_write(call) or call.outcome != "ok":
                continue
            for path, value in _texts(call.arguments):
                kind = kind_of(value)
                if _could_be_made_up(path[-1], kind) and not _was_read(value, recording.calls[:index]):
                    rest = json.dumps(map_text(call.arguments, _blank), sort_keys=True)
                    found[call.server, call.name, path, kind, rest].append((number, value))
    return found


def _moments(recordings: list[Recording], is_write: Callable[[Call], bool]) -> Evidence:
    """A `timestamp` is the present only if it always was. Otherwise it is the time of a reminder, say."""
    times: dict[tuple[str, str, Path], list[tuple[str, datetime | None]]] = defaultdict(list)
    for recording in recordings:
        for call in filter(is_write, recording.calls):
            for path, value in leaves(call.arguments):
                keys = tuple(step for step in path if isinstance(step, str))
                if keys and names.has(keys[-1], names.MOMENTS):
                    times[call.server, call.name, keys].append((value, recording.time))
    found: Evidence = defaultdict(dict)
    for (server, tool, keys), seen in times.items():
        if all(is_near(value, recorded) for value, recorded in seen):
            found[server, tool][keys] = "time"
    return found


def _texts(arguments: Any) -> Iterator[tuple[Path, str]]:
    for path, value in leaves(arguments):
        if path and isinstance(value, str):
            yield tuple(step for step in path if isinstance(step, str)), value


def _could_be_made_up(name: str, kind: Kind) -> bool:
    if kind == Kind.UUID:
        return names.last_word(name) in ("id", "key") or not _is_exact(name)
    return kind in (Kind.PROSE, Kind.TIME) and not _is_exact(name)


def _blank(text: str) -> str:
    return "" if kind_of(text) in _ROLE_OF_KIND else text


def _was_read(value: str, earlier: list[Call]) -> bool:
    return any(value in text for call in earlier for _, text in _texts(call.result))
