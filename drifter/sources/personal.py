"""Finding what looks like personal data in recorded calls."""

import re
from collections.abc import Iterable
from typing import Any

from drifter.base.values import leaves
from drifter.trace.fixture import Fixture

# Each starts with what it must hold, and only then looks back, which is what makes a long text quick to search.
_PATTERNS = {
    "e-mail address": r"@(?<=\w@)(?!example\.)[\w-]{1,63}(?:\.[A-Za-z]{2,20})+",
    "phone number": r"[+(](?<![\w+].)(?:(?<=\+)\d{1,3}(?: \d)?(?:[ .-]?\d{2,4}){3,5}|\d{3}\) ?\d{3}-\d{4})(?!\d)",
    "card number": r"[3-6](?<![\w.-].)(?:\d{3}(?:[ -]?\d{4}){3}|[47]\d{13})(?![\w-])",
    "social security number": r"-(?<=\b\d{3}-)\d\d-\d{4}(?![\w-])",
    "bank account": r"[A-Z](?<!\w.)[A-Z]\d\d(?: ?[A-Z0-9]{4}){3,7}\b",
}
_LEAD = re.compile(r"(?:(?![nt]\\)[\w.+-])*")


def personal_data(fixture: Fixture) -> set[tuple[str, str]]:
    """Each distinct value, with its kind."""
    text = _text_of([fixture.prompt, *([call.arguments, call.result] for call in fixture.calls)])
    return {(kind, _whole(found)) for kind, pattern in _PATTERNS.items() for found in re.finditer(pattern, text)}


def _text_of(contents: Iterable[Any]) -> str:
    """Keys can be data too."""
    pieces = (piece for content in contents for path, value in leaves(content) for piece in (*path, value))
    return "\n".join(dict.fromkeys(map(str, pieces)))


def _whole(found: re.Match[str]) -> str:
    """With the part before the `@` or the first hyphen, which is read backwards up to an escaped line break."""
    before = found.string[max(0, found.start() - 64) : found.start()] if found[0][0] in "@-" else ""
    lead: str = _LEAD.findall(before[::-1])[0]
    return lead[::-1] + found[0]
