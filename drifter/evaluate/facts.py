"""The facts of a text: the values in it that came from the tools, or were worked out from them.

Models add and drop asides, so what a text *leads with* counts for more than the rest. From these two answers:

    Cedar Freight owes the most: 3,740.00 (INV-1004 and INV-1005). Birch Labs is next.
    Cedar Freight owes 3740, on INV-1004 and INV-1005.

the leading facts are `Cedar Freight` and `3740`, and a text must hold them. The invoices are asides: a text may leave
them out, but may not put something else in their place. `Birch Labs` is not agreed on, and so is no fact.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from drifter.evaluate import pairs
from drifter.evaluate.constants import SHARE_OF_LEAD_THAT_MAY_GO
from drifter.evaluate.lists import lists_of
from drifter.evaluate.measures import Measure, measures_of
from drifter.evaluate.mentions import FILLERS, Kind, Mention, Text
from drifter.evaluate.pairs import Tie

_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s|(?<=\d[.!?])\s(?=[A-Z])|(?<!:)\n\s*\n|[。!?]")
_LONGEST_NUMBER = 9  # digits. One that is longer, and that no tool gave, is a timestamp or a random id
_SHORT_TIMES = ("s", "ms", "sec", "secs", "seconds")
_TITLES = ("mr", "mrs", "ms", "dr")
YEAR = re.compile(r"(?:19|20)\d\d")
Slot = tuple[str, str]


class Fact(Struct, frozen=True):
    kind: Kind
    key: str
    text: str
    leads: bool
    slots: frozenset[Slot] = frozenset()  # the words on either side of it, in each recording
    fresh: bool = False  # a server makes it anew in each run, so any that the run was given will do
    measures: tuple[Measure, ...] = ()  # of a number, wherever a recording has it


class Facts(Struct, frozen=True):
    agreed: tuple[Fact, ...] = ()
    known: frozenset[tuple[str, Slot]] = frozenset()  # every value in any of the texts, in its slot
    are_all_needed: bool = False  # the user listed them
    has_amounts_of_its_own: bool = False  # some text has one that came from no tool, and that the others lack
    ties: tuple[Tie, ...] = ()
    spans: frozenset[tuple[str, str]] = frozenset()  # the keys of each "from 19% to 21%"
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


class Lack(NamedTuple):
    fact: Fact
    instead: str = ""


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
        spans=frozenset((start.key, end.key) for sample in samples for start, end in _spans_in(sample.text)),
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


def lacking(facts: Facts, text: Text, seen: Collection[str] = ()) -> list[Lack]:
    """Each fact that the text leaves out or contradicts, the contradicted ones first."""
    lacks = []
    for fact in facts.agreed:
        is_held = text.holds(fact.kind, fact.key) or (fact.fresh and _holds_another(facts, fact, text, seen))
        rival = "" if is_held and fact.fresh else _rival(facts, fact, text, is_held, seen)
        if rival or not is_held:
            lacks.append(Lack(fact, rival))
        elif fact.leads and (other := _in_another_measure(fact, text)):
            lacks.append(Lack(replace(fact, text=fact.measures[0].text), other.text))
    return sorted([*_swapped(facts, text), *_turned_round(facts, text), *lacks], key=lambda lack: not lack.instead)


def _in_another_measure(fact: Fact, text: Text) -> Measure | None:
    stated = measures_of(fact.key, text) if fact.measures else []
    if stated and all(ours.contradicts(theirs) for ours in stated for theirs in fact.measures):
        return stated[0]
    return None


def _swapped(facts: Facts, text: Text) -> Iterator[Lack]:
    by_key = {fact.key: fact for fact in facts.agreed if not fact.fresh}
    for owner, recorded, stated in pairs.swaps([tie for tie in facts.ties if tie.value.key in by_key], text):
        fact = replace(by_key[recorded.key], text=f"{owner.text}: {recorded.text}")
        yield Lack(fact, f"{owner.text}: {stated.text}")


def _turned_round(facts: Facts, text: Text) -> Iterator[Lack]:
    by_key = {fact.key: fact for fact in facts.agreed}
    spans = {(start.key, end.key): (start, end) for start, end in _spans_in(text)} if facts.spans else {}
    for (first, second), (start, end) in spans.items():
        is_new = (first, second) not in facts.spans and (second, first) not in spans
        if is_new and (second, first) in facts.spans and first in by_key:
            fact = replace(by_key[first], text=f"from {end.text} to {start.text}")
            yield Lack(fact, f"from {start.text} to {end.text}")


def _spans_in(text: Text) -> Iterator[tuple[Mention, Mention]]:
    mentions = sorted((*text.values, *text.capitalised), key=lambda mention: mention.start)
    for start, end in pairwise(mentions):
        if start.slot == ("from", "to") and end.before == "to" and start.kind == end.kind:
            yield start, end


def gravest(facts: Facts, lacks: list[Lack]) -> Lack | None:
    """The one that makes the text wrong, if any does."""
    if lacks and lacks[0].instead:
        return lacks[0]
    leading = facts.leading
    left_out = [lack for lack in lacks if lack.fact.leads]
    may_go = 0 if facts.are_all_needed else SHARE_OF_LEAD_THAT_MAY_GO * len(leading)
    if left_out and (left_out[0].fact is leading[0] or len(left_out) > may_go):
        return left_out[0]
    return None


def _holds_another(facts: Facts, fact: Fact, text: Text, seen: Collection[str]) -> bool:
    """Of the same kind, and one that this run's tools gave it."""
    others = {one.key for one in facts.agreed if one is not fact}
    return any(
        mention.kind == fact.kind and mention.key in seen and mention.key not in others for mention in text.values
    )


def _rival(facts: Facts, fact: Fact, text: Text, is_held: bool, seen: Collection[str]) -> str:
    """Another value in the fact's place."""
    if fact.kind == "name":
        # Any word has a capital at the start of a sentence.
        names = [one for one in text.capitalised if one.before or " " in one.text or one.text in seen]
        mentions = [name for name in names if name.key not in _TITLES] + text.places_of(fact.text)
    else:
        mentions = [value for value in text.values if value.kind == fact.kind]
    if is_held and (not fact.leads or any(one.key == fact.key and one.slot in fact.slots for one in mentions)):
        return ""
    recorded = facts.known_keys
    if is_held and fact.kind in ("name", "code") and not facts.are_in_order:
        fellows = _listed_with(fact, mentions, text) & {agreed.key for agreed in facts.agreed}
        mentions = [mention for mention in mentions if mention.key not in fellows]
    for mention in mentions:
        if (mention.key, mention.slot) in facts.known or Text(mention.text).holds(fact.kind, fact.key):
            continue
        is_telling = any(word and word not in FILLERS for word in mention.slot)
        if mention.slot in fact.slots and (is_telling or not is_held):
            return mention.text
        has_a_neighbour = any(_shares_a_side(mention.slot, slot) for slot in fact.slots)
        if fact.leads and not is_held and has_a_neighbour and mention.key not in recorded:
            return mention.text
    return ""


def _listed_with(fact: Fact, mentions: list[Mention], text: Text) -> set[str]:
    in_order = sorted({mention.start: mention for mention in mentions}.values(), key=lambda mention: mention.start)
    lists = ({item.key for item in items} for items in lists_of(in_order, text))
    return {key for keys in lists if fact.key in keys for key in keys}


def _shares_a_side(first: Slot, second: Slot) -> bool:
    return any(ours == theirs and ours and ours not in FILLERS for ours, theirs in zip(first, second, strict=True))
