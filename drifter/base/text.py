"""Small things done to names and sentences."""

import itertools
import re
import sys
from collections.abc import Container, Iterable
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
_PLURALS_IN_S = frozenset(("cookies", "movies", "ties", "caches", "calories"))


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The lower-case words of a name in any of the usual cases."""
    return tuple(word.lower() for word in _WORD.findall(name))


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def singular(word: str) -> str:
    if word in _PLURALS_IN_S:
        return word[:-1]
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("ches", "shes", "xes", "sses")):
        return word[:-2]
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us")) else word


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def amount(value: float, is_rate: bool) -> str:
    if is_rate:
        return f"{value:.1%}" if 0 < value < 0.095 else f"{value:.0%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def clip(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def glimpse(value: object, limit: int = 160) -> str:
    """The start of a JSON value."""
    import json

    return clip(json.dumps(value, ensure_ascii=False), limit)


def slug(text: str, limit: int = 48) -> str:
    return re.sub(r"[\W_]+", "-", text.lower())[:limit].strip("-")


def printable(text: str) -> str:
    """The text with whatever could steer a terminal, or break XML, written out as an escape."""
    return re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """Tell the user something on stderr, which is never part of a result or of the wire."""
    print(f"drifter: {printable(message)}", file=sys.stderr, flush=True)


def first_unused(stem: str, taken: Container[str], joint: str = "-") -> str:
    """The stem itself, or else with the lowest number that makes it new."""
    numbered = (f"{stem}{joint}{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem], numbered) if name not in taken)


def record_command(task: str, *flags: str) -> str:
    """As it can be pasted, whatever the task's id holds."""
    import shlex

    return shlex.join(["drifter", "record", "--task-id", task, *flags])
