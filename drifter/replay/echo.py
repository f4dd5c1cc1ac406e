"""Carrying the agent's own wording into a recorded reply, or finding that it cannot be done."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from drifter.base.text import words
from drifter.base.values import Json, leaves, map_text
from drifter.replay.fresh import NONCE
from drifter.replay.request import Request
from drifter.replay.tape import Event
from drifter.trace import embedded
from drifter.trace.digest import PROSE, TIME, TIMESTAMP

_WORD = re.compile(r"[^\W_]+")


class Swap(NamedTuple):
    role: str
    token: str  # of the recorded value
    old: Any  # None in a shape
    new: Any
    write: Event


def swaps_between(write: Event, request: Request) -> list[Swap]:
    pairs = zip(write.request.made_up, request.made_up, strict=True)
    known = write.request.known
    return [
        Swap(role, old, known.get(old), request.known.get(new), write) for (role, old), (_, new) in pairs if old != new
    ]


def reworded(event: Event, request: Request, swaps: list[Swap]) -> Json | None:
    """The recorded result with the new values, or None if it may depend on the old ones in another way."""
    assert event.call
    result = event.call.result or {}
    if swaps and event.call.outcome != "ok":
        return None
    if event.masked:
        unseen = any(swap.role == PROSE and swap.token not in event.text for swap in swaps)
        return None if unseen and not request.rules.writes else result
    for swap in sorted(swaps, key=lambda swap: -len(str(swap.old))):  # a body may hold its own title
        if swap.new is None or (swap.role == PROSE and _is_copied(swap)):
            return None
        changed, echoes = _replaced(result, str(swap.old), str(swap.new), sizes=swap.write is event)
        if swap.role != NONCE and not _is_only_echoed(swap, changed, echoes, request):
            return None
        result = changed
    wrote = request.rules.writes and event.call.outcome == "ok"
    return _with_spelling(result, event.request, request) if wrote else result


def _with_spelling(result: Json, recorded: Request, request: Request) -> Json:
    """A write's reply repeats a path, or an ignored argument, as it was given."""
    if recorded.values == request.values:
        return result
    given, made_up = dict(leaves(request.values)), {recorded.known.get(token) for _, token in recorded.made_up}
    for path, old in leaves(recorded.values):
        if isinstance(old, str) and isinstance(new := given.get(path), str) and old not in (new, "", *made_up):
            result = _replaced(result, old, new, sizes=False)[0]
    return result


def _is_copied(swap: Swap) -> bool:
    """Text that the recording holds elsewhere too was not made up, and its echoes cannot be told from the rest."""
    assert swap.write.tape
    events = swap.write.tape.events
    before = events[: events.index(swap.write)]
    others = (event.request.values for event in events if event is not swap.write)
    earlier = (event.call.result for event in before if event.call)
    needle = str(swap.old)
    request = swap.write.request
    longer = {request.known.get(token) for _, token in request.made_up} - {needle}
    own = sum(needle in text for text in _texts([request.values]) if text not in longer)
    return own > 1 or any(needle in text or json.dumps(needle)[1:-1] in text for text in _texts([*others, *earlier]))


def _texts(values: Iterable[Any]) -> list[str]:
    return [text for value in values for _, text in leaves(value) if isinstance(text, str)]


def _replaced(result: Json, old: str, new: str, *, sizes: bool) -> tuple[Json, int]:
    """Also the most times that any one text held the old value."""
    pattern = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)")
    size = re.compile(rf"\b{len(old)}(?= (bytes|char))")
    echoes = 0

    def change(text: str) -> str:
        nonlocal echoes
        if text != old and embedded.parse(text) is not None:
            before, echoes = echoes, 0
            inner = embedded.rewrite(text, lambda value: map_text(value, change)) or text
            echoes = max(before, len(pattern.findall(text)), echoes)
            return inner
        if sizes and old.isascii():
            text = size.sub(lambda found: str(len(new.encode() if found[1] == "bytes" else new)), text)
        text, times = pattern.subn(lambda _: new, text)
        echoes = max(echoes, times)
        return text

    return map_text(result, change), echoes


def _is_only_echoed(swap: Swap, result: Json, echoes: int, request: Request) -> bool:
    old, new = str(swap.old), str(swap.new)
    rest = "\n".join(str(value) for _, value in leaves(result))
    for spelling in (new, json.dumps(new)[1:-1], json.dumps(new, ensure_ascii=False)[1:-1]):
        rest = rest.replace(spelling, "\n")
    if swap.role == TIME:
        return bool(echoes) or request.rules.writes or not TIMESTAMP.search(rest)
    if not request.rules.writes and echoes != (not _is_about_another(request, swap.write)):
        return False
    return not (_leaves_a_trace(old, new, rest) or _selects(request, old, new))


def _is_about_another(read: Request, write: Event) -> bool:
    """Whether the read asks by id for a thing of the kind that the write created, and not for that one."""
    ids = [token for tokens in read.ids.values() for token in tokens]
    created = "create" in words(write.request.rules.name) and read.rules.subjects == write.request.rules.subjects
    named = (
        token in write.request.tokens or re.search(rf"\b{re.escape(str(read.known.get(token, '')))}\b", write.text)
        for token in ids
    )
    return bool(ids) and created and not any(named)


def _leaves_a_trace(old: str, new: str, rest: str) -> bool:
    """Whether the rest of the reply holds a measure of the old text, or a piece of it in any case or as a slug."""
    numbers = {int(found) for found in re.findall(r"(?<![\w.:/-])\d{1,9}(?![\w:/-])", rest)}
    if len(old) != len(new) and numbers & {len(old), len(old.encode())}:
        return True
    for unit, measure in (("word", str.split), ("line", str.splitlines)):
        if unit in rest.lower() and len(measure(old)) != len(measure(new)) and len(measure(old)) in numbers:
            return True
    flat = f" {' '.join(_WORD.findall(rest.lower()))} "
    openings = (_WORD.findall(line.lower())[:3] for line in old.splitlines())
    return any(len(parts) > 1 and f" {' '.join(parts)} " in flat for parts in openings)


def _selects(request: Request, old: str, new: str) -> bool:
    """Whether the request picks by content, as a search or a line count does, and might pick differently now."""
    made_up = {request.known.get(token) for _, token in request.made_up}
    for path, value in leaves(request.values or None):
        if isinstance(value, str) and value not in made_up:
            if {"query", "q", "search", "pattern", "regex", "filter"} & set(words(str(path[-1]))):
                if not (value.lower() in old.lower() and value.lower() in new.lower()):
                    return True
            elif (value.lower() in old.lower()) != (value.lower() in new.lower()):
                return True
        elif type(value) is int and not request.rules.writes and old.count("\n") != new.count("\n"):
            return True
    return False
