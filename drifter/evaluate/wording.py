"""Telling another value from the same thing in other words."""

import re
from typing import Literal

from drifter.evaluate.mentions import Text, content_words

# other value: it contradicts. other words: it may or may not be the same, and only a server could tell.
type Difference = Literal["other value", "other words"]

_TOKEN = re.compile(r"'[^'\n]*'|\w+(?:[.:-]\w+)*|\S")
_CLOCK = re.compile(r"\d\d:\d\d")


def difference(old: str, new: str, *, is_code: bool) -> Difference:
    if differs_only_in_values(old, new):
        return "other value"
    if is_code or Text(old).holds_words(new) or Text(new).holds_words(old):
        return "other words"
    are_phrases = " " in old.strip() and " " in new.strip()
    return "other words" if are_phrases and content_words([old]) & content_words([new]) else "other value"


def differs_only_in_values(old: str, new: str) -> bool:
    """`WHERE id = 3` and `WHERE id = 2` are the same sentence about another thing."""
    ours, theirs = _TOKEN.findall(old), _TOKEN.findall(new)
    if len(ours) != len(theirs) or len(ours) < 2:
        return False
    pairs = [(one, other) for one, other in zip(ours, theirs, strict=True) if one.lower() != other.lower()]
    return bool(pairs) and all(_is_value(one) and _is_value(other) for one, other in pairs)


def _is_value(token: str) -> bool:
    """A time of day is left out, since it is mostly the present."""
    if _CLOCK.search(token):
        return False
    return (
        token.startswith("'") or token.istitle() or token.lower() in ("true", "false") or bool(re.search(r"\d", token))
    )
