"""Slips in written text that its facts do not show. Each rule sets a run's text beside those of the recordings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from drifter.evaluate.mentions import Text, content_words

_BOX = re.compile(r"^[ \t]*(?:[-+]|\d+[.)])?[ ]*\[([ xX])][ ]+(.+)$", re.MULTILINE)
_BLANK = re.compile(r"(?<![\w\]$])(?:\[[A-Za-z][A-Za-z_ ']{2,30}](?![(\[:])|\{\{? ?[A-Za-z][A-Za-z_ ]{2,30}}}?)")
_WORD = re.compile(r"[^\W_]+")
_LINES_OF_A_DOCUMENT = 3


class Slip(NamedTuple):
    lacks: str
    instead: str = ""
    is_certain: bool = False


def slip_in(text: Text, recorded: list[Text], prompt: str) -> Slip | None:
    for slips in (_boxes(text, recorded), _blanks(text, recorded), _lost_lines(text, recorded)):
        if slip := next(slips, None):
            return slip
    return next(_replaced_words(text, recorded, prompt), None)


def _boxes(text: Text, recorded: list[Text]) -> Iterator[Slip]:
    """An item that is ticked where no recording has it so, or the other way round."""
    theirs = [_ticks_in(other) for other in recorded]
    for item, tick in _ticks_in(text).items():
        ticks = {ticks.get(item) for ticks in theirs}
        if len(ticks) == 1 and (other := ticks.pop()) and other != tick:
            yield Slip(f"[{other}] {item}", f"[{tick}] {item}", is_certain=True)


def _ticks_in(text: Text) -> dict[str, str]:
    return {item.strip(): tick.lower() for tick, item in _BOX.findall(text.plain)}


def _blanks(text: Text, recorded: list[Text]) -> Iterator[Slip]:
    """A template's blank that was not filled in, such as `[delivery date]` or `{eta}`."""
    for blank in _BLANK.findall(text.plain):
        if not any(blank[0] in other.plain for other in recorded):
            yield Slip("", blank)


def _lost_lines(text: Text, recorded: list[Text]) -> Iterator[Slip]:
    """A text that copies most lines word for word is an edit of a document, and should not drop any of the rest."""
    first, *others = (_lines_of(other) for other in recorded)
    agreed = [line for line in first if all(line in lines for lines in others)]
    written = _lines_of(text)
    missing = [line for line in agreed if line not in written]
    if len(agreed) < _LINES_OF_A_DOCUMENT or 2 * len(missing) >= len(agreed):
        return
    new_words = content_words(line for line in written if line not in agreed)
    yield from (Slip(line) for line in missing if (words := content_words([line])) and not words & new_words)


def _lines_of(text: Text) -> dict[str, None]:
    return dict.fromkeys(filter(None, map(str.strip, text.plain.splitlines())))


def _replaced_words(text: Text, recorded: list[Text], prompt: str) -> Iterator[Slip]:
    """`shellfish`, in the very place where the prompt and every recording have `peanuts`."""
    stems = [content_words([other.plain]) for other in recorded]
    lacking = content_words([prompt]).intersection(*stems) - content_words([text.plain])
    if not lacking:
        return
    known = content_words([prompt]).union(*stems)
    strangers = {place: word for place, word in _places_in(text) if content_words([word]) - known}
    for place, word in (pair for other in recorded for pair in _places_in(other)):
        if place in strangers and content_words([word]) & lacking:
            yield Slip(word, strangers[place])


def _places_in(text: Text) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each word but the first, with the two words before it and the one after."""
    words = ["", *_WORD.findall(text.plain.lower()), ""]
    for index in range(2, len(words) - 1):
        yield (words[index - 2], words[index - 1], words[index + 1]), words[index]
