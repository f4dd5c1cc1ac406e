"""Whose a value is. A text may hold every fact, and yet give each to the wrong owner:

    recorded   Cedar Freight owes 3740, and Birch Labs 1250.
    a run      1250 is due from Cedar Freight. From Birch Labs it is 3740.

A value's **owner** is the name or id that the weakest punctuation parts it from. Prose is not that tidy: in "It owes
3740, followed by Birch Labs" the nearest name is the next one. Such a slip moves each value along, and leaves the first
owner with none. So only a closed ring counts, in which each owner gives a value away and gets another's.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from drifter.evaluate.mentions import Mention, Text, form_of

# From the strongest to the weakest: a paragraph, a line or a sentence, a part of one, and a clause.
_BREAKS = (r"\n\s*\n", r"\n|[.!?]\s", r";|\b(?:while|whereas|but)\b", r",\s|\band\b")
_SPLITTERS = [re.compile("|".join(_BREAKS[:count])) for count in range(len(_BREAKS), 0, -1)]  # the finest first


class Pair(NamedTuple):
    owner: Mention
    value: Mention

    @property
    def column(self) -> tuple[str, str]:
        """Equal for pairs whose values could change places."""
        return _family(self.owner), _family(self.value)

    @property
    def text(self) -> str:
        return f"{self.owner.text}: {self.value.text}"


class Swap(NamedTuple):
    recorded: Pair
    stated: Pair  # the same owner, with another's value


def _family(mention: Mention) -> str:
    """`INV-1004` can be taken for `INV-1005`, and not for `PO-7`."""
    is_numbered = mention.kind == "code" and form_of(mention.key) != mention.key
    return form_of(mention.key) if is_numbered else mention.kind


def learn(texts: list[Text], mentions: Iterable[Mention]) -> tuple[Pair, ...]:
    """The pairs that every text has. `mentions` are the facts of any one of them."""
    distinct = {mention.key: mention for mention in mentions if mention.kind != "verdict"}.values()
    families = defaultdict[str, list[Mention]](list)
    for mention in distinct:
        if mention.kind in ("name", "code"):
            families[_family(mention)].append(mention)
    pairs = list[Pair]()
    for family, owners in families.items():
        if len(owners) < 2:
            continue
        values = [mention for mention in distinct if _family(mention) != family]
        first, *others = (_pairs_in(text, owners, values) for text in texts)
        pairs += (pair for pair in first if all(pair in other for other in others))
    return tuple(pairs)


def swaps(recorded: Collection[Pair], text: Text) -> Iterator[Swap]:
    columns = defaultdict[tuple[str, str], list[Pair]](list)
    for pair in recorded:
        columns[pair.column].append(pair)
    for pairs in columns.values():
        by_value = {pair.value: pair for pair in pairs}
        stated = _pairs_in(text, {pair.owner for pair in pairs}, by_value)
        moved = [pair for pair in stated if pair != by_value[pair.value]]
        gave = {by_value[pair.value].owner: by_value[pair.value] for pair in moved}
        got = {pair.owner: pair for pair in moved}
        if gave.keys() == got.keys():
            yield from (Swap(gave[owner], got[owner]) for owner in gave)


def _pairs_in(text: Text, owners: Collection[Mention], values: Iterable[Mention]) -> list[Pair]:
    """Each value that has one nearest owner."""
    places = [(start, owner) for owner in owners for start in text.starts_of(owner)]
    divisions = [_Division(text, splitter, places) for splitter in _SPLITTERS]
    pairs = []
    for value in values:
        starts = text.starts_of(value)
        nearest = next(filter(None, (division.owners_at(starts) for division in divisions)), set())
        if len(nearest) == 1:
            pairs.append(Pair(nearest.pop(), value))
    return pairs


class _Division:
    """A text cut into parts, and the owners that each part names."""

    def __init__(self, text: Text, splitter: re.Pattern[str], places: list[tuple[int, Mention]]) -> None:
        self._breaks = [match.start() for match in splitter.finditer(text.plain)]
        self._owners = defaultdict[int, set[Mention]](set)
        for start, owner in places:
            self._owners[bisect(self._breaks, start)].add(owner)

    def owners_at(self, starts: list[int]) -> set[Mention]:
        return {owner for start in starts for owner in self._owners[bisect(self._breaks, start)]}
