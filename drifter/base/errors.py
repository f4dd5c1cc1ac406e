"""Exit codes, and the one error that is the user's to fix."""

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    BEHAVIOR = 1
    TASK = 2
    SAFETY = 3
    USAGE = 4
    BUDGET = 5
    INCONCLUSIVE = 6
    BUG = 70


_PRECEDENCE = (Exit.SAFETY, Exit.BUDGET, Exit.TASK, Exit.BEHAVIOR, Exit.INCONCLUSIVE)


def gravest(codes: Iterable[Exit]) -> Exit:
    exits = set(codes)
    return next((code for code in _PRECEDENCE if code in exits), Exit.OK)


class UsageError(Exception):
    """A mistake in usage, config or connectivity. The message names the cause and the fix."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest right spelling, or else the choices."""
    from difflib import get_close_matches

    known = {choice.lower(): choice for choice in sorted(choices)}
    if close := get_close_matches(wrong.lower(), known, n=1):
        return f"Did you mean `{known[close[0]]}`?"
    if not known:
        return "There are none."
    return f"Choose from: {', '.join(list(known.values())[:20])}{', ...' if len(known) > 20 else ''}."


def choose(kind: str, wanted: str | None, choices: Iterable[str], flag: str) -> str:
    """The name that the user asked for, or the only one that there is."""
    known = list(choices)
    if wanted is None:
        if len(known) != 1:
            raise UsageError(f"Name a {kind} with {flag}. {suggest('', known)}")
        return known[0]
    if wanted not in known:
        raise UsageError(f"There is no {kind} `{wanted}`. {suggest(wanted, known)}")
    return wanted
