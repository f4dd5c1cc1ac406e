"""How much of a new session replay would answer, found by holding each recorded session out in turn."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from drifter.replay.library import Library
from drifter.replay.matcher import Matcher
from drifter.replay.miss import explain
from drifter.replay.tape import Event, Shelf, Tape

Trend = Literal["enough", "climbing", "flattened", "unknown"]
_HELD_OUT = 40  # sessions tried against each sample of the curve


class ToolCoverage(Struct):
    server: str
    tool: str
    calls: int
    coverage: float
    misses_by_argument: dict[str, int]


class Point(Struct):
    sessions: int
    mean: float
    low: float
    high: float


class Curve(Struct):
    seed: int
    points: list[Point]
    trend: Trend
    more_needed: int | None


class Coverage(Struct):
    coverage: float | None
    floor: float
    sessions: int
    calls: int
    tiers: dict[str, int]
    tools: list[ToolCoverage]
    notes: list[str]
    curve: Curve | None = None


def _played(library: Library, shelf: Shelf, tape: Tape) -> Iterator[tuple[Event, str]]:
    matcher = Matcher(library, shelf, without=tape)
    for event in tape.events:
        if event.call and event.call.outcome not in ("blocked", "unanswered"):
            match = matcher.find(event.request)
            matcher.take(replace(event.request) if match and match.event.masked else event.request, match)
            is_exact = match and match.event.request.shape == event.request.shape
            yield event, "exact" if is_exact else "semantic" if match else "miss"


def _sessions(library: Library) -> list[Tape]:
    return [tape for tape in library.shelf.tapes if tape.store != "authored" and tape.events]


def measure(library: Library, floor: float, most: int | None = None) -> Coverage:
    """With `most`, only so many of the newest sessions are held out."""
    tapes, tiers = _sessions(library), Counter[str]()
    calls, answered = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    causes: dict[tuple[str, str], Counter[str]] = {}
    for tape in tapes[:most] if len(tapes) > 1 else ():
        for event, tier in _played(library, library.shelf, tape):
            tool = event.request.rules.server, event.request.rules.name
            tiers[tier] += 1
            calls[tool] += 1
            answered[tool] += tier != "miss"
            if tier == "miss" and causes.setdefault(tool, Counter()).total() < 200:
                causes[tool].update(explain(event.request, library.shelf, tape).arguments or ["(state or tool)"])
    rows = [
        ToolCoverage(*tool, made, answered[tool] / made, dict(causes.get(tool, Counter()).most_common(3)))
        for tool, made in sorted(calls.items(), key=lambda item: answered[item[0]] - item[1])
    ]
    share = answered.total() / calls.total() if calls else None
    return Coverage(share, floor, len(tapes), calls.total(), dict(tiers), rows, library.stock.notes)


def curve(library: Library, floor: float, seed: int, samples: int) -> Curve:
    tapes, rng = _sessions(library), Random(seed)
    largest = len(tapes) - 1
    sizes = sorted({min(2**power, largest) for power in range(largest.bit_length() + 1)}) if largest > 0 else []
    points = []
    for size in sizes:
        shares = [_sampled(library, rng.sample(tapes, min(size + _HELD_OUT, len(tapes))), size) for _ in range(samples)]
        points.append(Point(size, statistics.fmean(shares), min(shares), max(shares)))
    return Curve(seed, points, *_outlook(points, floor))


def _sampled(library: Library, tapes: list[Tape], size: int) -> float:
    """Near the full size too few sessions are left over, so each of one more than `size` is held out in turn."""
    spare = len(tapes) - size >= _HELD_OUT // 4
    shelf = library.shelf if size + 1 == len(_sessions(library)) else Shelf(tapes[: size + (not spare)])
    held_out = tapes[size:] if spare else tapes[: size + 1][:_HELD_OUT]
    tiers = [tier for tape in held_out for _, tier in _played(library, shelf, tape)]
    return 1 - tiers.count("miss") / len(tiers) if tiers else 0.0


def _outlook(points: list[Point], floor: float) -> tuple[Trend, int | None]:
    """Coverage tends to grow by a steady amount each time that the corpus doubles."""
    if points and points[-1].mean >= floor:
        return "enough", 0
    if len(points) < 3:
        return "unknown", None
    recent = points[-4:]
    per_doubling = statistics.linear_regression([math.log2(p.sessions) for p in recent], [p.mean for p in recent]).slope
    if per_doubling < 0.02:
        return "flattened", None
    return "climbing", math.ceil(points[-1].sessions * (2 ** ((floor - points[-1].mean) / per_doubling) - 1))
