"""Why a request had no answer. This is for the user: an agent that heard it would copy the hint."""

from typing import NamedTuple

from drifter.base.text import glimpse, quoted
from drifter.replay.request import Request
from drifter.replay.tape import Shelf, Tape

_NEAREST_OF = 300


class Miss(NamedTuple):
    reason: str
    arguments: list[str]


def explain(request: Request, shelf: Shelf, without: Tape | None = None) -> Miss:
    holders = shelf.loose.get(request.loose_key, {})
    if len(holders) > (without in holders):
        return Miss("it was recorded, but after other writes, with other wording or in a world that differed", [])
    recorded = [
        other for other in shelf.by_tool.get(request.rules.prefix, [])[:_NEAREST_OF] if other.key != request.key
    ]
    if not recorded:
        return Miss("no call to it was recorded", [])
    nearest = min(recorded, key=lambda other: len(_differing(request, other)))
    known = request.rules.root.children
    names = [known[key].parameter.name if key in known else "(undeclared)" for key in _differing(request, nearest)]
    if nearest.values is None:
        return Miss(f"the nearest recorded call differs in {quoted(names)}", names)
    shown = glimpse(nearest.values)
    return Miss(f"the nearest recorded call, {shown}, differs in {quoted(names)}", names)


def _differing(first: Request, second: Request) -> list[str]:
    return [key for key in first.plain | second.plain if first.plain.get(key, ()) != second.plain.get(key, ())]
