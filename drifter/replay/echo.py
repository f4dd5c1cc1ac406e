"""Carrying the agent's own wording into a recorded reply, or finding that it cannot be done.

Where a reply repeats a recorded text whole, the new text takes its place. If anything else in the reply may have come
from the old text, such as its length, its first words or a search that it matched, the call misses.
"""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple

from drifter.base import embedded
from drifter.base.text import word_set, words
from drifter.base.values import Json, leaves, map_text
from drifter.classify import names
from drifter.corpus.tokens import TIMESTAMP
from drifter.replay.index import Entry, Index
from drifter.replay.miss import Miss, Rule
from drifter.replay.noise import is_near
from drifter.replay.request import MadeUp, Request

_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"(?<![\w./-])(?<!\d:)\d{1,9}(?![\w:/-])")
_MEASURE = re.compile(
    r"(?:size|length|len|bytes|chars|characters|tokens)\W{1,5}\d|\d (?:tokens|[kK]?B\b)", re.IGNORECASE
)
_SLACK = 2  # a server may count the line break that it adds
_FILLERS = word_set("a an and as at by for from in is it of on or that the this to was with")
_SEARCHES = word_set("query q search pattern regex filter")


class Swap(NamedTuple):
    """A made-up value of a recorded write, and what the run has in its place."""

    made_up: MadeUp
    old: Any  # None in a shape
    new: Any
    write: Entry


def swaps_between(write: Entry, request: Request) -> list[Swap]:
    swaps = []
    for old, new in zip(write.request.made_up, request.made_up, strict=True):
        if old.token != new.token:
            swaps.append(Swap(old, write.request.value_of.get(old.token), request.value_of.get(new.token), write))
    return swaps


def not_made_up(swaps: list[Swap], request: Request, index: Index, prompts: str) -> Miss | None:
    """An argument may have the role of a made-up one, and yet this value be given, or chosen."""
    known = request.reader.known
    for swap in swaps:
        path = swap.made_up.path
        if ".".join(path) in known.chosen:
            continue
        is_free = path in known.varying
        if swap.made_up.role == "time" and not (is_free or is_near(swap.new, datetime.now(UTC))):
            return Miss(Rule.NOT_THE_PRESENT)
        if swap.made_up.role == "prose" and not is_free and _is_given(swap, request, index, prompts):
            return Miss(Rule.NOT_MADE_UP)
    return None


def _is_given(swap: Swap, request: Request, index: Index, prompts: str) -> bool:
    """Text that the task dictates, that the server showed, or that belongs to another of the recorded arguments."""
    texts = [text for text in (swap.old, swap.new) if text]
    if any(f'"{text}"' in index.first_sights for text in texts) or (swap.old and swap.old in prompts):
        return True
    return (request.reader.shaper.key.token(swap.new), request.loose_key) in index.wordings


def carried_over(entry: Entry, request: Request, swaps: list[Swap]) -> Json | Miss:
    """The recorded result with the run's own values."""
    result = entry.call.result or {}
    if entry.is_shape:
        return _unechoed_in_shape(entry, request, swaps) or result
    for swap in sorted(swaps, key=lambda swap: -len(str(swap.old))):  # a body may hold its own title
        depends = Miss(Rule.DEPENDS_ON_WORDING, ".".join(swap.made_up.path))
        if entry.call.outcome != "ok" or swap.new is None:
            return depends
        result, echoes = _replaced(result, str(swap.old), str(swap.new), sizes=swap.write is entry)
        if swap.made_up.role == "time" and not _time_is_only_echoed(swap, result, echoes, request):
            return depends
        if swap.made_up.role == "prose" and not _prose_is_only_echoed(swap, result, echoes, request):
            return depends
    if entry.request.values == request.values:
        return result
    return _as_spelt(result, entry, request)


def _unechoed_in_shape(entry: Entry, request: Request, swaps: list[Swap]) -> Miss | None:
    """A shape shows only whether a whole value recurs."""
    for swap in swaps:
        is_unseen = swap.made_up.role == "prose" and swap.made_up.token not in entry.text
        if entry.call.outcome != "ok" or (is_unseen and not request.writes):
            return Miss(Rule.DEPENDS_ON_WORDING, ".".join(swap.made_up.path))
    return None


def _as_spelt(result: Json, entry: Entry, request: Request) -> Json | Miss:
    """A write's reply repeats a path, or an ignored argument, as it was given. A scratch tool repeats its note."""
    recorded = entry.request
    labels, new_labels = recorded.labels(), request.labels()
    if not request.reader.known.scratch:
        for path, label in labels.items():
            if label and label != new_labels.get(path) and label in entry.text:
                return Miss(Rule.DEPENDS_ON_WORDING, path)
    if entry.call.outcome != "ok" or not (request.writes or request.reader.known.scratch):
        return result
    given = dict(leaves(request.values))
    swapped = {recorded.value_of.get(made_up.token) for made_up in recorded.made_up}
    for steps, old in leaves(recorded.values):
        new = given.get(steps)
        if isinstance(old, str) and isinstance(new, str) and old not in (new, "", *swapped):
            result = _replaced(result, old, new, sizes=False)[0]
    return result


def _replaced(result: Json, old: str, new: str, *, sizes: bool) -> tuple[Json, int]:
    """Also the most times that any one text held the old value. With `sizes`, "12 bytes" follows the new length."""
    pattern = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)")
    size = re.compile(rf"\b{len(old)}(?= (bytes|char))")
    counts = [0]

    def new_size(match: re.Match[str]) -> str:
        return str(len(new.encode()) if match[1] == "bytes" else len(new))

    def change(text: str) -> str:
        counts.append(len(pattern.findall(text)))
        if text != old and (inner := embedded.rewrite(text, lambda value: map_text(value, change))) is not None:
            return inner
        if sizes and old.isascii():
            text = size.sub(new_size, text)
        return pattern.sub(lambda _: new, text)

    return map_text(result, change), max(counts)


def _rest_of(result: Json, new: str) -> str:
    """All that the result says besides the new value."""
    rest = "\n".join(f"{path[-1]}: {value}" for path, value in leaves(result) if path and path[-1] != "type")
    for spelling in (new, json.dumps(new)[1:-1], json.dumps(new, ensure_ascii=False)[1:-1]):
        rest = rest.replace(spelling, "\n")
    return rest


def _time_is_only_echoed(swap: Swap, result: Json, echoes: int, request: Request) -> bool:
    if request.writes:
        return True
    # A read may pick by the day, or show the time in another form.
    if any(isinstance(value, str) and value[:4] == str(swap.old)[:4] for _, value in leaves(request.values)):
        return False
    return bool(echoes) or not TIMESTAMP.search(_rest_of(result, str(swap.new)))


def _prose_is_only_echoed(swap: Swap, result: Json, echoes: int, request: Request) -> bool:
    old, new = str(swap.old), str(swap.new)
    if _occurs_elsewhere(swap):
        return False
    expected_echoes = 0 if _is_about_another(request, swap.write) else 1
    if not request.writes and echoes != expected_echoes:
        return False
    rest = _rest_of(result, new)
    return not (_holds_a_measure(old, new, rest) or _holds_a_piece(old, rest) or _picks_by_content(request, old, new))


def _occurs_elsewhere(swap: Swap) -> bool:
    """The echoes of a text that the recording holds in other places too cannot be told from those."""
    assert swap.write.recording
    entries, request, old = swap.write.recording.entries, swap.write.request, str(swap.old)
    other_made_up = {request.value_of.get(made_up.token) for made_up in request.made_up} - {old}
    if sum(old in text for text in _texts([request.values]) if text not in other_made_up) > 1:
        return True
    requests = [entry.request.values for entry in entries if entry is not swap.write]
    earlier_results = [entry.call.result for entry in entries[: entries.index(swap.write)]]
    escaped = json.dumps(old)[1:-1]
    return any(old in text or escaped in text for text in _texts(requests + earlier_results))


def _texts(values: Iterable[Any]) -> list[str]:
    return [text for value in values for _, text in leaves(value) if isinstance(text, str)]


def _is_about_another(read: Request, write: Entry) -> bool:
    """Whether the read asks by id for a thing of the kind that the write created, and not for that one."""
    maker = write.request.reader
    if "create" not in words(maker.name) or read.reader.subjects != maker.subjects or not read.id_tokens:
        return False
    for token in read.id_tokens:
        value = re.escape(str(read.value_of.get(token, "")))
        if token in write.request.tokens or re.search(rf"\b{value}\b", write.text):
            return False
    return True


def _holds_a_measure(old: str, new: str, rest: str) -> bool:
    numbers = {int(found) for found in _NUMBER.findall(rest)}
    if (len(old), len(old.encode())) != (len(new), len(new.encode())):
        lengths = {length + extra for length in (len(old), len(old.encode())) for extra in range(_SLACK + 1)}
        if numbers & lengths - {len(new), len(new.encode())} or _MEASURE.search(rest):
            return True
    for unit, pieces in (("word", str.split), ("line", str.splitlines)):
        if unit in rest.lower() and len(pieces(old)) != len(pieces(new)) and len(pieces(old)) in numbers:
            return True
    return False


def _holds_a_piece(old: str, rest: str) -> bool:
    """Two of its words in a row, in any case and however they are joined: wrapped, cut short or made into a slug."""
    unescaped = re.sub(r"\\[nrt]", " ", rest.lower())
    pairs = set(pairwise(_WORD.findall(unescaped)))
    return any(pair in pairs and not _FILLERS.issuperset(pair) for pair in pairwise(_WORD.findall(old.lower())))


def _picks_by_content(request: Request, old: str, new: str) -> bool:
    """Whether the request picks by content, as a search or a line count does, and might pick differently now."""
    made_up = {request.value_of.get(one.token) for one in request.made_up}
    for path, value in leaves(request.values or {}):
        if type(value) is int and not request.writes and old.count("\n") != new.count("\n"):
            return True
        if not isinstance(value, str) or value in made_up:
            continue
        in_old, in_new = value.lower() in old.lower(), value.lower() in new.lower()
        if names.has(str(path[-1]), _SEARCHES) and not (in_old and in_new):
            return True
        if in_old != in_new and not request.writes:
            return True
    return False
