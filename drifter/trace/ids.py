"""Ids that a server makes up, which differ between two recordings of the same events."""

import json
import re
from typing import Any

from msgspec.structs import replace

from drifter.trace.model import Call

# A word that mixes letters and digits, or a number that is the value of a key such as `id`.
_ID = re.compile(
    r"""(?<=id":\ )\d++|(?<=id\\":\ )\d++|(?<=id\\":)\d++|(?<=Id":\ )\d++|(?<=Id\\":\ )\d++|(?<=Id\\":)\d++
    | (?:(?<![\w\\#-])|(?<=\\[nt]))(?=[\w-]{0,80}?\d)(?=[\w-]{0,80}?[A-Za-z])
      (?!\d+[a-z]{1,2}\b)[\w-]{3,80}+(?![\w-])""",
    re.VERBOSE | re.ASCII,
)
_HASH = re.compile(r"[0-9a-f]{40,64}")
_SHORTEST_ABBREVIATION = 7


def minted(theirs: str, ours: str) -> dict[str, str]:
    """Our ids under their names, if ids are all that two replies to one write differ in."""
    if theirs == ours or _ID.split(theirs) != _ID.split(ours):
        return {}
    pairs = {pair for pair in zip(ids_in(ours), ids_in(theirs), strict=True) if pair[0] != pair[1]}
    names = dict(pairs)
    return names if len(names) == len(pairs) == len(set(names.values())) else {}


def ids_in(text: str) -> list[str]:
    return _ID.findall(text)


def first_mentions(calls: list[Call]) -> dict[str, float]:
    """For each id, the index of the first call that holds it: less a half if it is in the arguments."""
    found: dict[str, float] = {}
    for index, call in enumerate(calls):
        for at, value in ((index - 0.5, call.arguments), (index, call.result)):
            for name in ids_in(json.dumps(value, ensure_ascii=False)):
                found.setdefault(name, at)
    return found


def renamed(value: Any, names: dict[str, str]) -> Any:
    """A JSON value with these ids replaced. The hash of a commit is replaced where it is abbreviated, too."""
    if not names:
        return value
    text = _ID.sub(lambda match: names.get(match[0], match[0]), json.dumps(value, ensure_ascii=False))
    for old, new in names.items():
        if _HASH.fullmatch(old):
            text = _with_abbreviation(text, old, new)
    return json.loads(text)


def _with_abbreviation(text: str, old: str, new: str) -> str:
    start = rf"(?<![0-9a-f]){old[:_SHORTEST_ABBREVIATION]}[0-9a-f]*"
    return re.sub(start, lambda match: new[: len(match[0])] if old.startswith(match[0]) else match[0], text)


def renamed_call(call: Call, names: dict[str, str]) -> Call:
    return replace(call, arguments=renamed(call.arguments, names), result=renamed(call.result, names))
