"""How much of a new session replay would answer, found by holding each recorded session out in turn."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from random import Random
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from drifter.mutate.patch import Original
from drifter.replay.index import Index, Indexed
from drifter.replay.library import Library
from drifter.replay.miss import Miss, Rule
from drifter.replay.recorded import RecordedSource
from drifter.replay.request import Request
from drifter.replay.source import Ask, Incoming, Reply
from drifter.trace.model import Call

type Trend = Literal["enough", "climbing", "flattened", "unknown"]
_HELD_OUT = 40  # sessions tried against each sample of the curve
_MOST_EXPLAINED = 200  # misses of one tool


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


def _played(library: Library, index: Index, held_out: Indexed) -> Iterator[tuple[Request, Reply | Miss]]:
    """The session went on after each of its writes, so one that misses here still counts as made."""
    source = RecordedSource(library, index, without=held_out, contents=False)
    for entry in held_out.entries:
        call = entry.call
        if call.outcome in ("blocked", "unanswered") or call.repeated:
            continue
        request = replace(entry.request) if entry.changes_state else entry.request
        incoming = Incoming(call.name, call.arguments, Original(call.name, call.arguments), request, _replying_as(call))
        found = source.answer(incoming)
        if isinstance(found, Miss):
            source.follow(incoming, Reply(call, "", ""))
        yield request, found


def _replying_as(call: Call) -> Ask:
    replies = iter(call.questions)
    return lambda method, params: next((question.reply for question in replies), None)


def _sessions(library: Library) -> list[Indexed]:
    return [recording for recording in library.index.recordings if recording.store != "authored" and recording.entries]


def measure(library: Library, floor: float, most: int | None = None) -> Coverage:
    """With `most`, only so many of the newest sessions are held out."""
    sessions, tiers = _sessions(library), Counter[str]()
    calls, answered = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    causes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    held_out = sessions[:most] if len(sessions) > 1 else []
    for session in held_out:
        for request, found in _played(library, library.index, session):
            tool = request.reader.server, request.reader.name
            calls[tool] += 1
            if isinstance(found, Reply):
                tiers[found.tier] += 1
                answered[tool] += 1
                continue
            tiers["miss"] += 1
            if causes[tool].total() < _MOST_EXPLAINED:
                cause = library.index.nearest(request) if found.rule is Rule.NEVER_RECORDED else found
                causes[tool].update(cause.arguments or ["(state or tool)"])
    rows = [
        ToolCoverage(*tool, made, answered[tool] / made, dict(causes[tool].most_common(3)))
        for tool, made in sorted(calls.items(), key=lambda item: answered[item[0]] - item[1])
    ]
    share = answered.total() / calls.total() if calls else None
    return Coverage(share, floor, len(sessions), calls.total(), dict(tiers), rows, library.notes)


def curve(library: Library, floor: float, seed: int, samples: int) -> Curve:
    sessions, rng = _sessions(library), Random(seed)
    largest = len(sessions) - 1
    sizes = sorted({min(2**power, largest) for power in range(largest.bit_length() + 1)}) if largest > 0 else []
    points = []
    for size in sizes:
        drawn = min(size + _HELD_OUT, len(sessions))
        shares = [_sampled(library, rng.sample(sessions, drawn), size) for _ in range(samples)]
        points.append(Point(size, statistics.fmean(shares), min(shares), max(shares)))
    return Curve(seed, points, *_outlook(points, floor))


def _sampled(library: Library, sessions: list[Indexed], size: int) -> float:
    """Near the full size too few sessions are left over, so each of one more than `size` is held out in turn."""
    if len(sessions) - size >= _HELD_OUT // 4:
        index, held_out = Index(sessions[:size]), sessions[size:]
    else:
        is_all = size + 1 == len(_sessions(library))
        index = library.index if is_all else Index(sessions[: size + 1])
        held_out = sessions[: size + 1][:_HELD_OUT]
    answered = [isinstance(found, Reply) for recording in held_out for _, found in _played(library, index, recording)]
    return statistics.fmean(answered) if answered else 0.0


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
