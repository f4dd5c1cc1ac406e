"""Which edit wrote each line of a file. Pure.

A formatter moves spaces, line breaks, quotes, brackets and commas, and leaves words and operators alone. So a text is
taken as its *tokens*, which are just those.

The edits are gone through from the newest to the oldest. Each is looked for among the file's tokens. It wrote those
that it did not merely repeat from the text that it replaced, and it is then undone, so that the one before it can be
found whole. An edit that wrote a whole file may have repeated anything, so it keeps only what no earlier one claims.
A line's author is the newest among those of its tokens.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_TOKEN = re.compile(r"\w+|[<>=!+\-*/%&|^~]")
_SHORTEST_PIECE = 5  # tokens; fewer could be anyone's
_GONE = -1  # the place in today's file of a token that a later edit removed


class Replacement(NamedTuple):
    old: str | None
    new: str


class _Piece(NamedTuple):
    start: int  # in the edit
    place: int  # in the file
    size: int


class _Alphabet(dict[str, str]):
    """One character for each token, so that a run of tokens is found as fast as a string is."""

    def __missing__(self, token: str) -> str:
        self[token] = chr(len(self) % 0x110000)
        return self[token]

    def spell(self, text: str) -> str:
        return "".join(map(self.__getitem__, _TOKEN.findall(text.lower())))


def authors(lines: Sequence[str], changes: Sequence[Replacement]) -> list[int | None]:
    """For each line, the index of its change. `changes` go from the oldest to the newest."""
    alphabet = _Alphabet()
    spelled = [alphabet.spell(line) for line in lines]
    text = "".join(spelled)
    places, certain, possible = list(range(len(text))), dict[int, int](), dict[int, int]()
    for number, change in reversed(list(enumerate(changes))):
        new, old = alphabet.spell(change.new), alphabet.spell(change.old or "")
        repeated = _repeated(old, new)
        pieces = list(_pieces(new, text))
        for start, place, size in pieces:
            for offset in range(size):
                if change.old is None:
                    possible[places[place + offset]] = number
                elif start + offset not in repeated:
                    certain.setdefault(places[place + offset], number)
        if change.old is not None and len(pieces) == 1 and pieces[0].size == len(new):
            at = pieces[0].place
            restored = [_GONE] * len(old)
            for in_new, in_old in repeated.items():
                restored[in_old] = places[at + in_new]
            places[at : at + len(new)] = restored
            text = text[:at] + old + text[at + len(new) :]
    return list(_by_line([len(line) for line in spelled], certain, possible))


def _repeated(old: str, new: str) -> dict[int, int]:
    """The places of the tokens that an edit kept, in its new text and in its old."""
    blocks = SequenceMatcher(None, old, new).get_matching_blocks() if old else []
    return {in_new + offset: in_old + offset for in_old, in_new, size in blocks for offset in range(size)}


def _pieces(new: str, text: str) -> Iterator[_Piece]:
    """The whole edit if it is there, and otherwise what is left of it, in runs that are as long as can be."""
    if len(new) < _SHORTEST_PIECE:
        if new and text.count(new) == 1:
            yield _Piece(0, text.find(new), len(new))
        return
    start = after = 0
    while start + _SHORTEST_PIECE <= len(new):
        if size := _longest_at(start, new, text):
            run = new[start : start + size]
            place = text.find(run, after) if run in text[after:] else text.find(run)
            yield _Piece(start, place, size)
            after = place + size
        start += size or 1


def _longest_at(start: int, new: str, text: str) -> int:
    low, high = _SHORTEST_PIECE, len(new) - start
    if new[start : start + low] not in text:
        return 0
    while low < high:
        middle = (low + high + 1) // 2
        if new[start : start + middle] in text:
            low = middle
        else:
            high = middle - 1
    return low


def _by_line(sizes: list[int], certain: dict[int, int], possible: dict[int, int]) -> Iterator[int | None]:
    """A line with no token, such as a closing bracket, goes with the one above it."""
    place, author = 0, None
    for size in sizes:
        if size:
            own = range(place, place + size)
            sure = [certain[token] for token in own if token in certain]
            rest = [possible[token] for token in own if token in possible and token not in certain]
            is_mostly_known = len(sure) + len(rest) > 2 * size / 3
            author = max(sure + rest) if is_mostly_known else max(sure, default=None)
        yield author
        place += size
