"""What a text adds to its facts. Most additions are harmless asides, and two kinds are not.

recorded   Overdue: INV-107 and INV-112.
a run      Overdue: INV-107, INV-112 and INV-101.      the list has grown, so it is another answer
a run      Pay INV-107, and a late fee of 5000.        no tool gave that number, and no recording has it
"""

import re
from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from drifter.evaluate.facts import Facts, amounts_in
from drifter.evaluate.lists import lists_of
from drifter.evaluate.mentions import Kind, Text, form_of

_ENDS_AN_ITEM = re.compile(r"[ ]*(?:\([^()]*\)[ ]*)?(?:[,.;\n]|and\b|$)")
# Such as a tracking number. Its letters tell it from a hash or a time.
_REFERENCE = re.compile(r"(?=(?:\D*\d){8})(?=.*[g-su-y]|\d+z\d)[a-z0-9]+")
_NAMES = "names"
_JOINS_NAMES = re.compile(r"\band\b|,.*,")  # with one comma, as in "Paris, France", the second may describe the first
_MOST_COMBINED = 30  # numbers, of which any two may have been added, subtracted or multiplied


class Extra(NamedTuple):
    text: str
    # A numbered id in a sentence is claimed like the rest. On a line of its own it may be set apart from them, and
    # a name or a file may be of another sort than it looks.
    is_plain: bool


def listed_too(facts: Facts, text: Text) -> Extra | None:
    """An item that no recording mentions, in the list in which the text first gives a leading one like it."""
    recorded = facts.known_keys | {fact.key for fact in facts.agreed}
    leading = {fact.key: _sort_of(fact.kind, fact.key) for fact in facts.leading if not fact.fresh}
    for sort in sorted(set(leading.values()) - {""}):
        alike = [item for item in (*text.values, *text.capitalised) if _sort_of(item.kind, item.key) == sort]
        lists = (items for items in lists_of(alike, text) if any(item.key in leading for item in items))
        items = min(lists, key=lambda items: text.is_in_brackets(items[0]), default=[])
        written = text.plain[items[0].start : items[-1].start] if items else ""
        is_in_a_line = "\n" not in written
        if sort == _NAMES and not (is_in_a_line and _JOINS_NAMES.search(written)):
            continue
        for item in items:
            # In "INV-107 and INV-101 was paid", the second begins a clause of its own.
            begins_a_clause = is_in_a_line and item is items[-1] and not _ENDS_AN_ITEM.match(text.plain, item.end)
            if item.key not in recorded and not begins_a_clause:
                return Extra(item.text, is_plain=is_in_a_line and "#" in sort)
    return None


def _sort_of(kind: Kind, key: str) -> str:
    """Equal for `INV-107` and `INV-101`, for `api.example` and `shop.example`, and for any two names."""
    if kind == "name":
        return _NAMES
    if kind != "code":
        return ""
    if form_of(key) != key:
        return form_of(key)
    return "*." + key.rpartition(".")[2] if "." in key else ""


def made_up(facts: Facts, text: Text, seen: Collection[str]) -> str:
    """An amount or a reference that no tool gave the run and no recording has, and that follows from no two others."""
    if facts.has_amounts_of_its_own:
        return ""
    given = {*seen, *facts.known_keys}
    for code in (mention for mention in text.values if mention.kind == "code"):
        if code.key not in given and _REFERENCE.fullmatch(code.key):
            return code.text
    numbers = [float(mention.key) for mention in text.values if mention.kind == "number" and mention.key in given]
    pairs = combinations(numbers[:_MOST_COMBINED], 2)
    worked_out = {round(result, 2) for a, b in pairs for result in (a + b, abs(a - b), a * b)}
    worked_out.add(round(sum(numbers), 2))
    for amount in amounts_in(text):
        if amount.key not in given and round(float(amount.key), 2) not in worked_out:
            return amount.text
    return ""
