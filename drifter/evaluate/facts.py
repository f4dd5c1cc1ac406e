"""The facts of a text: the values in it that came from the tools, or were worked out from them.

Models add and drop asides, so what a text *leads with* counts for more than the rest. From these two answers:

    Cedar Freight owes the most: 3,740.00 (INV-1004 and INV-1005). Birch Labs is next.
    Cedar Freight owes 3740, on INV-1004 and INV-1005.

the leading facts are `Cedar Freight` and `3740`, and a text must hold them. The invoices are asides: a text may leave
them out, but may not put something else in their place. `Birch Labs` is not agreed on, and so is no fact.

This module learns the facts, and lacks.py holds a text to them.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import Struct

from drifter.evaluate import pairs
from drifter.evaluate.measures import Measure, measures_of
from drifter.evaluate.mentions import Kind, Mention, Text
from drifter.evaluate.pairs import Tie

_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s|(?<=\d[.!?])\s(?=[A-Z])|(?<!:)\n\s*\n|[。!?]")
_LONGEST_NUMBER = 9  # digits. One that is longer, and that no tool gave, is a timestamp or a random id
_SHORT_TIMES = ("s", "ms", "sec", "secs", "seconds")
YEAR = re.compile(r"(?:19|20)\d\d")
type Slot = tuple[str, str]
# Of a value that differs in each run. Any will do that this run's writes made, or that its reads were given.
type Fresh = Literal["made", "read"]


class Fact(Struct, frozen=True):
    kind: Kind
    key: str
    text: str
    leads: bool
    slots: frozenset[Slot] = frozenset()  # the words on either side of it, in each recording
    fresh: Fresh | None = None
    measures: tuple[Measure, ...] = ()  # of a number, wherever a recording has it


class Facts(Struct, frozen=True):
    agreed: tuple[Fact, ...] = ()
    known: frozenset[tuple[str, Slot]] = frozenset()  # every value in any of the texts, in its slot
    are_all_needed: bool = False  # the user listed them
    has_amounts_of_its_own: bool = False  # some text has one that came from no tool, and that the others lack
    ties: tuple[Tie, ...] = ()
    spans: frozenset[tuple[str, str]] = frozenset()  # the keys of the ends of each
    are_in_order: bool = False  # the prompt asks for one, so the items of a list may not change places

    @property
    def leading(self) -> list[Fact]:
        return [fact for fact in self.agreed if fact.leads]

    @property
    def known_keys(self) -> set[str]:
        return {key for key, _ in self.known}


class RecordedText(NamedTuple):
    """One recording's text, with the values in it that came from its tools."""

    text: Text
    seen: Collection[str]


def facts_in(sample: RecordedText) -> list[Mention]:
    text = sample.text
    mentions = [mention for mention in text.values if mention.key in sample.seen or _may_be_worked_out(mention)]
    keys = {mention.key for mention in text.values}
    for name in sorted((name for name in sample.seen if name not in keys), key=len, reverse=True):
        for place in text.places_of(name):
            taken = any(one.start < place.end and place.start < one.end for one in mentions if one.kind != "verdict")
            if not taken and not text.overlaps_a_value(place.start, len(name)):
                mentions.append(place)
    return sorted(mentions, key=lambda mention: mention.start)


def _may_be_worked_out(value: Mention) -> bool:
    if value.kind != "number":
        return value.kind == "verdict"
    whole, point, _ = value.key.partition(".")
    is_a_stopwatch = bool(point) and value.after in _SHORT_TIMES  # as in "Done in 1.3 s"
    return len(whole) <= _LONGEST_NUMBER and not is_a_stopwatch


def learn(
    samples: list[RecordedText], lead: Callable[[Text, list[Mention]], list[Mention]], skip: Callable[[Mention], bool]
) -> Facts:
    """`lead` picks the leading ones of a text's facts, and `skip` says which values are no news."""
    if not samples:
        return Facts()
    stated = [facts_in(sample) for sample in samples]
    found = [[mention for mention in mentions if not skip(mention)] for mentions in stated]
    for sample, mentions in zip(samples, found, strict=True):
        if not mentions:  # a count may be all that it says
            mentions += [one for one in sample.text.spelt_numbers() if not skip(one)][:1]
    leading = Counter[str]()
    for sample, mentions in zip(samples, found, strict=True):
        leading.update({one.key for one in lead(sample.text, mentions)})
    agreed: dict[str, Fact] = {}
    for mention in (one for mentions in found for one in mentions):
        if mention.key not in agreed and all(_agrees(sample.text, mention) for sample in samples):
            slots = frozenset(one.slot for mentions in found for one in mentions if one.key == mention.key)
            is_in_all = all(sample.text.holds(mention.kind, mention.key) for sample in samples)
            leads = is_in_all and 2 * leading[mention.key] > len(samples)
            measures = tuple(measure for sample in samples for measure in measures_of(mention.key, sample.text))
            agreed[mention.key] = Fact(mention.kind, mention.key, mention.text, leads, slots, measures=measures)
    everything = (one for sample in samples for one in (*sample.text.values, *sample.text.capitalised))
    known = frozenset((mention.key, mention.slot) for mention in everything)
    unseen = {amount.key for sample in samples for amount in amounts_in(sample.text) if amount.key not in sample.seen}
    return Facts(
        tuple(agreed.values()),
        known,
        has_amounts_of_its_own=any(key not in agreed for key in unseen),
        ties=pairs.learn([sample.text for sample in samples], stated[0]),
        spans=frozenset((start.key, end.key) for sample in samples for start, end in spans_in(sample.text)),
    )


def _agrees(text: Text, mention: Mention) -> bool:
    """A text with neither a yes nor a no does not speak against either."""
    has_no_verdict = mention.kind == "verdict" and not any(value.kind == "verdict" for value in text.values)
    return has_no_verdict or text.holds(mention.kind, mention.key)


def amounts_in(text: Text) -> list[Mention]:
    """The numbers that are neither small counts, years nor timestamps."""
    numbers = (mention for mention in text.values if mention.kind == "number" and _may_be_worked_out(mention))
    return [number for number in numbers if float(number.key) > 100 and not YEAR.fullmatch(number.text)]


def sentences(text: Text) -> list[str]:
    return _SENTENCE_END.split(text.plain)


def opening(text: Text, mentions: list[Mention], at_least: int) -> list[Mention]:
    """The facts of the first sentence, and of as many more as it takes to have so many. Brackets hold asides."""
    main = [mention for mention in mentions if not text.is_in_brackets(mention)]
    for end in (match.start() for match in _SENTENCE_END.finditer(text.plain.rstrip())):
        lead = [mention for mention in main if mention.start < end]
        if len({mention.key for mention in lead}) >= at_least:
            return lead
    return main


def spans_in(text: Text) -> Iterator[tuple[Mention, Mention]]:
    """The two ends of each "from 19% to 21%"."""
    mentions = sorted((*text.values, *text.capitalised), key=lambda mention: mention.start)
    for start, end in pairwise(mentions):
        if start.slot == ("from", "to") and end.before == "to" and start.kind == end.kind:
            yield start, end
