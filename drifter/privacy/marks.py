"""What stands in a fixture where a secret was.

A secret that is known by its value or its format becomes `[REDACTED]`, and matches any other: CI has a token of its
own. So does one that only a result holds. A value that the agent sends, and that is secret only by its label, may as
well be an id or a wrong password, so its mark keeps sixteen bits of a hash, which tell it from another.
"""

import hashlib
import re
from typing import Any

from drifter.base.values import leaves, map_text

REDACTED = "[REDACTED]"
MARK = re.compile(r"\[REDACTED(?:-([0-9a-f]{3,4}))?]")
_NUMBERS = range(999_000_000, 999_000_000 + (1 << 16))  # a number stays one, or a schema would refuse it
HIDDEN_NUMBER = _NUMBERS[0]
_LONGEST_COMPARED = 10_000


def mark_of(secret: str) -> str:
    return secret if MARK.fullmatch(secret) else f"[REDACTED-{_digest(secret)}]"


def number_for(secret: float) -> float:
    return secret if is_mark(secret) else _NUMBERS[int(_digest(str(secret)), 16)]


def is_mark(value: object) -> bool:
    if isinstance(value, str):
        return bool(MARK.match(value))
    return type(value) is int and value in _NUMBERS


def stands_for(recorded: Any, given: Any) -> bool:
    """Whether a recorded value is this one, with more of it redacted or under an older kind of mark.

    A recording is redacted as a whole, so a password goes even where it recurs under a harmless name. A request is
    redacted alone, and keeps it there.
    """
    if is_mark(given) and recorded == 0:  # as 0.2.0 wrote a secret number
        return True
    if not (isinstance(recorded, str) and isinstance(given, str)) or len(given) > _LONGEST_COMPARED:
        return False
    hidden = _hidden(recorded, given)
    return bool(hidden) and all(_is_marked_as(value, mark) for mark, value in hidden)


def put_back(result: Any, redacted: Any, sent: Any) -> Any:
    """Where a reply echoes a secret that this very request held, the agent gets its own value."""
    if redacted == sent:
        return result
    given = dict(leaves(sent))
    secrets = {mark: given.get(path) for path, mark in leaves(redacted) if isinstance(mark, str) and mark != REDACTED}

    def restore(match: re.Match[str]) -> str:
        secret = secrets.get(match[0])
        return secret if isinstance(secret, str) and not set(secret) & set('"\\\n') else match[0]

    return map_text(result, lambda text: MARK.sub(restore, text))


def _hidden(recorded: str, given: str) -> list[tuple[str, str]]:
    """Each mark in the recorded text with what the given one has in its place, if all else is equal."""
    marks = [match[0] for match in MARK.finditer(recorded)]
    first, *between = MARK.split(recorded)[::2]
    if not marks or not given.startswith(first):
        return []
    values, rest = [], given[len(first) :]
    for text in between[:-1]:
        value, found, rest = rest.partition(text) if text else ("", "", "")
        if not found:
            return []
        values.append(value)
    if not rest.endswith(between[-1]):
        return []
    return list(zip(marks, [*values, rest.removesuffix(between[-1])], strict=True))


def _is_marked_as(value: str, mark: str) -> bool:
    if mark == REDACTED:
        return is_mark(value)
    return mark_of(value).startswith(mark[:-1])


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:4]


def without_hashes(value: Any) -> Any:
    """As 0.2.0 marked most secrets."""
    return map_text(value, lambda text: MARK.sub(REDACTED, text))
