"""Ids that a server makes up, which differ between two recordings of the same events."""

import json
import re
from typing import Any

from msgspec.structs import replace

from drifter.trace.model import Call

_WORD_START = r"(?:(?<![\w\\#-])|(?<=\\[nt]))"
# A word that mixes letters and digits, unless it is a quantity, or a number that is the value of a key such as `id`.
_ID = re.compile(
    rf"""(?<=id":\ )\d++|(?<=id\\":\ )\d++|(?<=id\\":)\d++|(?<=Id":\ )\d++|(?<=Id\\":\ )\d++|(?<=Id\\":)\d++
    | {_WORD_START}(?=[\w-]{{0,80}}?\d)(?=[\w-]{{0,80}}?[A-Za-z])
      (?!(?![0-9a-f]{{7}})\d+[a-z]{{1,2}}\b)[\w-]{{3,80}}+(?![\w-])""",
    re.VERBOSE | re.ASCII,
)
# By chance, one short hash in thirty has no letter, and one `cus_NffrFeUfNV2Hib` in ten no digit.
_MAY_BE_RANDOM = re.compile(r"[0-9a-f]{7,80}|(?=.*\d)[\w-]{7,80}|(?=.*[a-z])(?=.+[A-Z])[\w-]{7,80}", re.ASCII)
_CANDIDATE = re.compile(rf"{_ID.pattern} | {_WORD_START}[\w-]{{7,80}}+(?![\w-])", re.VERBOSE | re.ASCII)
_HASH = re.compile(r"[0-9a-f]{40,64}")
_SHORTEST_ABBREVIATION = 7


def minted(theirs: str, ours: str) -> dict[str, str]:
    """Our ids under their names, if ids are all that two replies to one write differ in."""
    if theirs == ours or _CANDIDATE.split(theirs) != _CANDIDATE.split(ours):
        return {}
    words = zip(_CANDIDATE.findall(ours), _CANDIDATE.findall(theirs), strict=True)
    pairs = {pair for pair in words if pair[0] != pair[1]}
    names, sure = dict(pairs), {*_ID.findall(ours), *_ID.findall(theirs)}
    is_one_to_one = len(names) == len(pairs) == len(set(names.values()))
    return names if is_one_to_one and all(_are_ids(*pair, sure) for pair in pairs) else {}


def _are_ids(first: str, second: str, sure: set[str]) -> bool:
    """A word that stands in an id's place, and has its length, is one too."""
    if first in sure and second in sure:
        return True
    are_alike = len(first) == len(second) and may_be_random(first) and may_be_random(second)
    return are_alike and (first in sure or second in sure)


def may_be_random(word: str) -> bool:
    return bool(_MAY_BE_RANDOM.fullmatch(word))


def ids_in(text: str) -> list[str]:
    """With the words that only a second reply could show to be ids."""
    return _CANDIDATE.findall(text)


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
    text = _CANDIDATE.sub(lambda match: names.get(match[0], match[0]), json.dumps(value, ensure_ascii=False))
    for old, new in names.items():
        if _HASH.fullmatch(old):
            text = _with_abbreviation(text, old, new)
    return json.loads(text)


def _with_abbreviation(text: str, old: str, new: str) -> str:
    start = rf"(?<![0-9a-f]){old[:_SHORTEST_ABBREVIATION]}[0-9a-f]*"
    return re.sub(start, lambda match: new[: len(match[0])] if old.startswith(match[0]) else match[0], text)


def renamed_call(call: Call, names: dict[str, str]) -> Call:
    return replace(call, arguments=renamed(call.arguments, names), result=renamed(call.result, names))
