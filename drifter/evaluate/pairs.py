"""Whose a value is. A text may hold every fact, and yet give each to the wrong owner:

    recorded   Cedar Freight owes 3740, and Birch Labs 1250.
    a run      1250 is due from Cedar Freight. From Birch Labs it is 3740.

An **owner** is a name or an id. A value is *nearer* to one than to another if weaker punctuation parts the two, and it
has **moved** if every recording has it nearer to one owner, and the run has it nearer to the other. Prose is not that
tidy: in "It owes 3740, followed by Birch Labs" the nearest name is the next one. Such a slip moves each value along,
and leaves the first owner with none. So only a closed ring counts, in which each owner gives a value and gets one.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import permutations
from typing import NamedTuple

from drifter.evaluate.constants import MOST_PAIRED
from drifter.evaluate.mentions import Mention, Text, form_of

# From the strongest to the weakest: a paragraph, a line or a sentence, a part of one, and a clause.
_BREAKS = (r"\n\s*\n", r"\n|[.!?]\s", r";|\b(?:while|whereas|but)\b", r",\s|\band\b")
_SPLITTERS = [re.compile("|".join(_BREAKS[:count])) for count in range(len(_BREAKS), 0, -1)]  # the finest first


class Tie(NamedTuple):
    """The value is nearer to its owner than to the other."""

    value: Mention
    owner: Mention
    other: Mention


class Swap(NamedTuple):
    owner: Mention
    recorded: Mention
    stated: Mention  # another owner's value


def _family(mention: Mention) -> str:
    """`INV-1004` can be taken for `INV-1005`, and not for `PO-7`."""
    is_numbered = mention.kind == "code" and form_of(mention.key) != mention.key
    return form_of(mention.key) if is_numbered else mention.kind


def learn(texts: list[Text], mentions: Iterable[Mention]) -> tuple[Tie, ...]:
    """The ties that every text has. `mentions` are the facts of any one of them."""
    distinct = [*{mention.key: mention for mention in mentions if mention.kind != "verdict"}.values()][:MOST_PAIRED]
    owners = [mention for mention in distinct if mention.kind in ("name", "code")]
    rivals = [(first, second) for first, second in permutations(owners, 2) if _family(first) == _family(second)]
    if not rivals:
        return ()
    layouts = [_Layout(text, distinct) for text in texts]
    ties = (Tie(value, *pair) for value in distinct for pair in rivals if value not in pair)
    return tuple(tie for tie in ties if all(layout.has(tie) for layout in layouts))


def swaps(recorded: Collection[Tie], text: Text) -> Iterator[Swap]:
    if not recorded:
        return
    layout = _Layout(text, {mention for tie in recorded for mention in tie})
    moves = defaultdict[str, list[Tie]](list)
    for tie in recorded:
        if layout.has(Tie(tie.value, owner=tie.other, other=tie.owner)):
            moves[_family(tie.value)].append(tie)
    for moved in moves.values():
        if ring := _in_rings(moved):
            given = ring[0]
            taken = next(tie for tie in ring if tie.other == given.owner)
            yield Swap(given.owner, given.value, taken.value)


def _in_rings(moved: list[Tie]) -> list[Tie]:
    """Leaves out each move from an owner that gets nothing, or to one that gives nothing, again and again."""
    givers, takers = {tie.owner for tie in moved}, {tie.other for tie in moved}
    kept = [tie for tie in moved if tie.owner in takers and tie.other in givers]
    return kept if len(kept) == len(moved) else _in_rings(kept)


class _Layout:
    """The clauses, lines and paragraphs in which a text has each mention."""

    def __init__(self, text: Text, mentions: Iterable[Mention]) -> None:
        levels = [[match.start() for match in splitter.finditer(text.plain)] for splitter in _SPLITTERS]
        self._parts: dict[str, list[set[int]]] = {}
        for mention in mentions:
            if starts := text.starts_of(mention):
                self._parts[mention.key] = [{bisect(breaks, start) for start in starts} for breaks in levels]

    def has(self, tie: Tie) -> bool:
        if not all(mention.key in self._parts for mention in tie):
            return False
        return self._distance(tie.value, tie.owner) < self._distance(tie.value, tie.other)

    def _distance(self, first: Mention, second: Mention) -> int:
        levels = zip(self._parts[first.key], self._parts[second.key], strict=True)
        return sum(ours.isdisjoint(theirs) for ours, theirs in levels)
