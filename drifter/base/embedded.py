"""JSON inside a text block, which is how most servers return data."""

import json
import re
from collections.abc import Callable
from typing import Any


def parse(text: str) -> dict[str, Any] | list[Any] | None:
    if not text[:40].lstrip().startswith(("{", "[")):
        return None
    try:
        found: dict[str, Any] | list[Any] = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return found


def rewrite(text: str, change: Callable[[Any], Any]) -> str | None:
    """The text with its JSON changed and laid out as before, or None if it is not JSON."""
    if (before := parse(text)) is None:
        return None
    if (after := change(before)) == before:
        return text
    indent = re.match(r"\s*[\[{]\r?\n([ \t]+)", text)
    tight = not indent and '": ' not in text and ", " not in text
    return json.dumps(
        after, indent=indent and indent[1], separators=(",", ":") if tight else None, ensure_ascii="\\u" in text
    )
