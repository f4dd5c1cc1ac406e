"""How a text falls short of the recorded facts. Where those say "Cedar Freight owes 3740 dollars":

    Cedar Freight owes the most.          leaves out `3740`
    Cedar Freight owes 3470 dollars.      has `3470` instead
    Cedar Freight owes 3740 euros.        has it in another measure (measures.py)
    Birch Labs owes 3740, and Cedar ...   gives it to another owner (pairs.py)

A value that is contradicted always makes the text wrong. One that is left out does so only if it leads.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from drifter.evaluate import pairs
from drifter.evaluate.constants import SHARE_OF_LEAD_THAT_MAY_GO
from drifter.evaluate.facts import Fact, Facts, Slot, spans_in
from drifter.evaluate.lists import lists_of
from drifter.evaluate.measures import Measure, measures_of
from drifter.evaluate.mentions import FILLERS, Mention, Text

_TITLES = ("mr", "mrs", "ms", "dr")


class Lack(NamedTuple):
    fact: Fact
    instead: str = ""


def lacking(facts: Facts, text: Text, seen: Collection[str] = (), made: Collection[str] = ()) -> list[Lack]:
    """Each fact that the text leaves out or contradicts, the contradicted ones first.

    `seen` and `made` are the run's. Each id that it made stands in for one that the recordings made.
    """
    lacks = []
    spare = len(set(made) - {fact.text for fact in facts.agreed})
    for fact in facts.agreed:
        is_held = text.holds(fact.kind, fact.key) or (fact.fresh == "read" and _holds_another(facts, fact, text, seen))
        if fact.fresh == "made" and not is_held and spare:
            is_held, spare = True, spare - 1
        rival = "" if is_held and fact.fresh else _rival(facts, fact, text, is_held, seen)
        if rival or not is_held:
            lacks.append(Lack(fact, rival))
        elif fact.leads and (other := _in_another_measure(fact, text)):
            lacks.append(Lack(replace(fact, text=fact.measures[0].text), other.text))
    return sorted([*_swapped(facts, text), *_turned_round(facts, text), *lacks], key=lambda lack: not lack.instead)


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
    spans = {(start.key, end.key): (start, end) for start, end in spans_in(text)} if facts.spans else {}
    for (first, second), (start, end) in spans.items():
        is_new = (first, second) not in facts.spans and (second, first) not in spans
        if is_new and (second, first) in facts.spans and first in by_key:
            fact = replace(by_key[first], text=f"from {end.text} to {start.text}")
            yield Lack(fact, f"from {start.text} to {end.text}")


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
        if mention.slot in fact.slots and (is_telling or not (is_held or _is_another_aside(fact, mention, recorded))):
            return mention.text
        has_a_neighbour = any(_shares_a_side(mention.slot, slot) for slot in fact.slots)
        if fact.leads and not is_held and has_a_neighbour and mention.key not in recorded:
            return mention.text
    return ""


def _is_another_aside(fact: Fact, mention: Mention, recorded: set[str]) -> bool:
    """A bare "in" or "by" comes before any file that a text cites, and before any name that the recordings have too."""
    if fact.leads or fact.kind not in ("name", "code"):
        return False
    return mention.key in recorded or ("/" in fact.key and "/" in mention.key)


def _listed_with(fact: Fact, mentions: list[Mention], text: Text) -> set[str]:
    in_order = sorted({mention.start: mention for mention in mentions}.values(), key=lambda mention: mention.start)
    lists = ({item.key for item in items} for items in lists_of(in_order, text))
    return {key for keys in lists if fact.key in keys for key in keys}


def _shares_a_side(first: Slot, second: Slot) -> bool:
    return any(ours == theirs and ours and ours not in FILLERS for ours, theirs in zip(first, second, strict=True))
