"""Which of the values that an agent states it got from its tools."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from drifter.evaluate.mentions import FILLERS, Mention, Text, content_words
from drifter.trace.ids import may_be_random

_SEARCHED_FOR_TERMS = 200_000  # characters of each result
# A short text that stands as a whole value: in quotes after a key or in a list, or after a colon up to the line's end.
_TERM = re.compile(
    r"""[:\[,]\s{0,20}(?:"([^"\\\n]{2,60})"|'([^'\\\n]{2,60})')(?!\s?:)|: ([^\n"'{\[]{2,60})$""", re.MULTILINE
)
_MEMBER = re.compile(r"""\b(\w{3,40})["']?: ?["']?([a-z][^\n"',]{1,59})""")
_BEFORE_A_PREDICATE = ("", "is", "are", "was", "were", "been", "now", "still", "currently", "status", "state", "as")
# Such as `INV-1004`, which a sandbox gives again. `db02017` has that form, but is a hash.
_COUNTER = re.compile(r"(?![0-9a-f]+$)\D*\d{1,6}")
_SURELY_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])[0-9a-f-]{7,64}|[a-z]{1,8}[_-](?=.*\d)(?=.*[a-z])[0-9a-z]{8,}")


class Exchange(NamedTuple):
    arguments: str
    result: str
    writes: bool


def made_in(answer: str, exchanges: Iterable[Exchange], prompt: str) -> list[str]:
    """The ids in the answer that the run's writes brought about.

    A write's result is the first to show each. So may a later read be, but that shows old data too, and so counts
    only for an id that is surely random.
    """
    values = (value.text for value in Text(answer).values if value.kind in ("code", "number"))
    unshown = {text: None for text in values if may_be_random(text) and not _COUNTER.fullmatch(text)}
    made, has_written = list[str](), False
    for exchange in exchanges:
        has_written = has_written or exchange.writes
        for text in list(unshown):
            if text in prompt or text in exchange.arguments:
                del unshown[text]
            elif text in exchange.result:
                del unshown[text]
                if exchange.writes or (has_written and _SURELY_RANDOM.fullmatch(text.lower())):
                    made.append(text)
    return made


def seen_in(texts: Iterable[str], results: list[str], prompt: str) -> list[str]:
    """The keys of the values in these texts that the results or the prompt hold, and the names as they are written."""
    sources, given = "\n".join([*results, prompt]), Text(prompt)
    seen: dict[str, None] = {}
    for text in map(Text, filter(None, texts)):
        for value in text.values:
            if given.holds(value.kind, value.key) or _occurs(value, sources):
                seen[value.key] = None
        for name in text.capitalised:
            seen |= dict.fromkeys(_known_parts(name, text, sources))
        seen |= dict.fromkeys(_terms_in(text, results, prompt))
    return list(seen)


def _occurs(value: Mention, sources: str) -> bool:
    if value.kind == "code":
        return value.text in sources or value.key in sources or value.key.rpartition("/")[2] in sources
    return value.kind != "verdict" and (value.key in sources or value.text in sources)


def _known_parts(name: Mention, text: Text, sources: str) -> Iterator[str]:
    """The longest runs of its words that the sources hold: `Camp Stove` of `Two Camp Stove Deals`."""
    words, start = name.text.split(" "), 0
    while start < len(words):
        runs = (" ".join(words[start:stop]) for stop in range(len(words), start, -1))
        part = next((run for run in runs if run in sources and re.search(rf"\b{re.escape(run)}\b", sources)), "")
        opens_a_sentence = start == 0 and not re.search(r"[\w,;(]\s*$", text.plain[: name.start].rpartition("\n")[2])
        # At the start of a sentence any word has a capital. A name has it everywhere.
        is_a_common_word = opens_a_sentence and " " not in part and part.lower() in sources + text.plain
        if len(part) > 1 and part.lower() not in FILLERS and not is_a_common_word:
            yield part
        start += max(1, len(part.split()))


def _terms_in(text: Text, results: list[str], prompt: str) -> Iterator[str]:
    """Whole values of a result that the text repeats.

    A plain word counts only where it is what something is, or if the prompt asks for its field by name.
    """
    folded = text.plain.casefold()
    asked_for = _values_asked_for(results, prompt)
    found = (match for result in results for match in _TERM.findall(result[:_SEARCHED_FOR_TERMS]))
    for term in dict.fromkeys("".join(groups).strip(" .") for groups in found):
        if len(term) < 2 or term.casefold() not in folded or term.lower() in FILLERS or term.count(" ") > 5:
            continue
        places = [mention for mention in text.places_of(term) if not text.overlaps_a_value(mention.start, len(term))]
        is_plain_word = term.isascii() and term.islower()
        is_a_predicate = any(mention.before in _BEFORE_A_PREDICATE for mention in places)
        if places and (not is_plain_word or is_a_predicate or term in asked_for):
            yield term


def _values_asked_for(results: list[str], prompt: str) -> set[str]:
    """The values of the fields that the prompt names: `medium`, of `"priority": "medium"`."""
    asked = content_words([prompt])
    members = {member for result in results for member in _MEMBER.findall(result[:_SEARCHED_FOR_TERMS])}
    return {value.strip(" .") for field, value in members if content_words([field]) & asked}
