"""What a task takes from each recorded result, and whether a new result still gives it. Pure.

A task needs the facts of its answer, and the values that it passes on to later calls. A result *gives* a value that it
states, and one that is worked out from it in the plainest ways: the length of a list, or the sum of a column.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from drifter.base import embedded
from drifter.base.text import words
from drifter.base.values import Json, dig, leaves
from drifter.evaluate.expectation import Expectation, fact_of
from drifter.evaluate.facts import Fact
from drifter.evaluate.mentions import FILLERS, Text, content_words
from drifter.replay.index import Entry, Indexed
from drifter.trace.model import text_of

type Field = tuple[str, ...]  # keys, with the indexes of lists left out
_MOST_LOOKED_BACK = 20  # results, for the one that an argument was taken from


def needs_of(recording: Indexed, expected: Expectation) -> dict[Entry, list[Fact]]:
    """A value counts only for the last result that shows it before it is used."""
    needs: dict[Entry, list[Fact]] = {entry: [] for entry in recording.entries}
    if recording.source.shows_the_job:
        own = [entry for entry in recording.entries if not entry.call.repeated]
        for entry, fact in (*_for_the_answer(own, expected, recording.answer or ""), *_passed_on(own)):
            needs[entry].append(fact)
    return needs


def _for_the_answer(entries: list[Entry], expected: Expectation, answer: str) -> Iterator[tuple[Entry, Fact]]:
    for fact in expected.answers.facts.leading:
        if fact.kind == "verdict":
            yield from ((entry, flag) for entry in entries for flag in _flags_spoken_of(entry.call.result, answer))
        elif not fact.fresh:
            stating = (entry for entry in reversed(entries) if _states(entry.call.result, fact))
            implying = (entry for entry in reversed(entries) if _implies(entry.call.result, fact))
            if source := next(stating, None) or next(implying, None):
                yield source, fact


def _flags_spoken_of(result: Json | None, answer: str) -> Iterator[Fact]:
    """An answer of "No, it is not on hold" rests on `on_hold: false`, if the result has just one such flag."""
    spoken = content_words([answer])
    for field, values in _columns(result).items():
        if field and len(values) == 1 and isinstance(values[0], bool):
            named = content_words(word for word in words(field[-1]) if word not in FILLERS)
            if named and named <= spoken:
                yield Fact("verdict", field[-1], _flag(field, values[0]), leads=True)


def _flag(field: Field, value: bool) -> str:
    return f"{field[-1]}: {str(value).lower()}"


def _passed_on(entries: list[Entry]) -> Iterator[tuple[Entry, Fact]]:
    texts, given = [text_of(entry.call.result) for entry in entries], set[str]()
    for position, entry in enumerate(entries):
        values = _values_sent(entry)
        earlier = range(position - 1, max(-1, position - _MOST_LOOKED_BACK), -1)
        for value in sorted(values - given):
            index = next((index for index in earlier if value in texts[index]), None)
            if index is not None and _states(entries[index].call.result, fact_of(value)):
                yield entries[index], fact_of(value)
        given |= values


def _values_sent(entry: Entry) -> set[str]:
    """A number counts only as an id, since a limit or a page is the agent's own."""
    _, roles = entry.request.targets()
    values = set()
    for path, value in leaves(entry.call.arguments):
        is_a_numeric_id = type(value) is int and roles.get(".".join(map(str, path))) == "id"
        if is_a_numeric_id or (isinstance(value, str) and 1 < len(value) < 80):
            values.add(str(value))
    return values


def gives(result: Json | None, fact: Fact) -> bool:
    return _states(result, fact) or _implies(result, fact)


def is_lost(fact: Fact, recorded: Json | None, now: Json | None) -> bool:
    """A value that has moved to another of the same fields is lost too: a balance of 50 is not a limit of 50."""
    if not gives(now, fact):
        return True
    before, after = _columns(recorded), _columns(now)
    was_in, is_in = _fields_with(before, fact), _fields_with(after, fact)
    has_moved = bool(was_in and is_in) and was_in.isdisjoint(is_in)
    return has_moved and was_in <= after.keys() and is_in <= before.keys()


def _states(result: Json | None, fact: Fact) -> bool:
    """Only the text around a literal occurrence is read, since a result can be far longer than an answer."""
    if fact.kind == "verdict":
        flags = ((field, value) for field, values in _columns(result).items() for value in values)
        return any(field and isinstance(value, bool) and _flag(field, value) == fact.text for field, value in flags)
    text = text_of(result) + "\n" + str(dig(result, "structuredContent") or "")
    if Text(text).holds(fact.kind, fact.key):
        return True
    folded = text.casefold()
    places = (folded.find(spelling.casefold()) for spelling in (fact.key, fact.text))
    return any(Text(text[max(0, at - 50) : at + 300]).holds(fact.kind, fact.key) for at in places if at >= 0)


def _implies(result: Json | None, fact: Fact) -> bool:
    if fact.kind != "number":
        return False
    columns = _columns(result).values()
    totals = [sum(values) for values in columns if all(map(_is_a_number, values))]
    lengths = [len(items) for part in _parts(result) for items in _lists_in(part)]
    return any(abs(number - float(fact.key)) < 0.005 for number in totals + lengths)


def _fields_with(columns: dict[Field, list[Any]], fact: Fact) -> set[Field]:
    def is_it(value: Any) -> bool:
        if _is_a_number(value):
            return fact.kind == "number" and abs(value) == float(fact.key)
        if fact.kind == "date":
            return str(value).startswith(fact.key)
        return str(value).casefold() == fact.key

    return {field for field, values in columns.items() if any(map(is_it, values))}


def _is_a_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _parts(result: Json | None) -> list[Any]:
    """Its JSON. A server may give each item of a list a block of its own."""
    if structured := dig(result, "structuredContent"):
        return [structured]
    blocks = dig(result, "content") or ()
    parsed = [data for block in blocks if (data := embedded.parse(str(dig(block, "text")))) is not None]
    return [parsed] if len(parsed) > 1 else parsed


def _columns(result: Json | None) -> dict[Field, list[Any]]:
    columns = defaultdict[Field, list[Any]](list)
    for path, value in leaves(_parts(result)):
        columns[tuple(step for step in path if isinstance(step, str))].append(value)
    return columns


def _lists_in(value: Any) -> Iterator[list[Any]]:
    """The outermost ones."""
    if isinstance(value, list):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _lists_in(item)
