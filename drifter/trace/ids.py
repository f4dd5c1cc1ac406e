"""Ids that a server makes up, which differ between two recordings of the same events."""

import json
import re
from typing import Any

from msgspec.structs import replace

from drifter.trace.digest import TIMESTAMP
from drifter.trace.model import Call, Json

# A word that mixes letters and digits, or a number that is the value of a key such as `id`.
_ID = re.compile(
    r"""(?<=id":\ )\d++|(?<=id\\":\ )\d++|(?<=id\\":)\d++|(?<=Id":\ )\d++|(?<=Id\\":\ )\d++|(?<=Id\\":)\d++
    | (?:(?<![\w\\#-])|(?<=\\[nt]))(?=[\w-]{0,80}?\d)(?=[\w-]{0,80}?[A-Za-z])(?!\d+[a-z]{1,2}\b)[\w-]{3,80}+(?![\w-])""",
    re.VERBOSE | re.ASCII,
)
_TIME_TOKEN = re.compile(r'"t[0-9a-f]{16}"')


def timeless(result: Json | None) -> str:
    """A result as text to compare, without the timestamps that differ from one recording to the next."""
    text = json.dumps(result, sort_keys=True, ensure_ascii=False)
    return _TIME_TOKEN.sub('"t"', TIMESTAMP.sub("", text))


def minted(theirs: Json | None, ours: Json | None) -> dict[str, str]:
    """Our ids under their names, if ids are all that two replies to one write differ in."""
    first, second = timeless(theirs), timeless(ours)
    if first == second or _ID.split(first) != _ID.split(second):
        return {}
    pairs = {
        (mine, other) for mine, other in zip(_ID.findall(second), _ID.findall(first), strict=True) if mine != other
    }
    names = dict(pairs)
    return names if len(names) == len(pairs) == len(set(names.values())) else {}


def ids_in(calls: list[Call]) -> set[str]:
    return set(_ID.findall(json.dumps([[call.arguments, call.result] for call in calls], ensure_ascii=False)))


def renamed(call: Call, names: dict[str, str]) -> Call:
    def rename(value: Any) -> Any:
        text = json.dumps(value, ensure_ascii=False)
        return json.loads(_ID.sub(lambda found: names.get(found[0], found[0]), text))

    return replace(call, arguments=rename(call.arguments), result=rename(call.result))
