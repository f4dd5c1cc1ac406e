"""Warnings within the day, for a fault that costs money with every turn. Pure but for `warnings`.

Turn by turn, a miss adds evidence that the rate has risen and a hit takes some away, never below none (a CUSUM). One
session can be odd by itself, so each may add only part of what a warning needs.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from drifter.base.text import amount
from drifter.history.changes.incidents import LEAST_SESSIONS
from drifter.history.changes.metrics import LOOP_MISS, PROMPT_MISS, WARM
from drifter.history.changes.traces import Stream
from drifter.history.days import shifted
from drifter.history.store import Store

_EVIDENCE = 7.0
_MOST_FROM_A_SESSION = _EVIDENCE / (LEAST_SESSIONS - 0.5)
_LOWEST_RATE = 0.002
WATCHED_DAYS, USUAL_DAYS = 7, 14


class Alarm(NamedTuple):
    kind: str
    title: str
    miss: str
    after: str
    bad_rate: float  # which it is tuned to find, unless the usual one is near it
    least_turns: int  # among the usual days


WATCHED = (
    Alarm("cache-misses", "new prompts", PROMPT_MISS, "prompt", 0.05, 200),
    Alarm("loop-cache-misses", "tool-loop turns", LOOP_MISS, "loop", 0.02, 1000),
)


class Lookup(NamedTuple):
    day: str
    session: str
    missed: bool


class EarlyWarning(Struct):
    kind: str
    client: str
    script: bool
    since: str
    text: str


def warnings(store: Store, today: str) -> Iterator[EarlyWarning]:
    for watched in WATCHED:
        for stream, steps in steps_of(store, watched, shifted(today, -WATCHED_DAYS - USUAL_DAYS)).items():
            usual, recent = split(steps, today)
            if len(usual) < watched.least_turns:
                continue
            evidence = list(evidence_of(watched, usual, recent))
            if evidence and is_enough(evidence[-1]):
                calm = [number for number, value in enumerate(evidence, 1) if not value]
                run = recent[max(calm, default=0) :]
                misses = f"{sum(step.missed for step in run)} of the last {len(run):,} {watched.title} missed the cache"
                text = f"{misses}, against {amount(_rate(usual), True)} as a rule"
                yield EarlyWarning(watched.kind, *stream, run[0].day, text)


def steps_of(store: Store, watched: Alarm, first: str) -> dict[Stream, list[Lookup]]:
    query = f"""SELECT client, script, day, session, {watched.miss} FROM responses
        WHERE day >= :first AND NOT side AND {WARM} AND after = :after ORDER BY time"""
    found: dict[tuple[str, int], list[Lookup]] = defaultdict(list)
    for client, script, day, session, missed in store.rows(query, first=first, after=watched.after):
        found[client, script].append(Lookup(day, session, bool(missed)))
    return {Stream(client, bool(script)): steps for (client, script), steps in found.items()}


def split(steps: Sequence[Lookup], today: str) -> tuple[list[Lookup], list[Lookup]]:
    """The usual ones, and those that are watched."""
    watched_from = shifted(today, -WATCHED_DAYS)
    usual_from = shifted(watched_from, -USUAL_DAYS)
    usual = [step for step in steps if usual_from <= step.day < watched_from]
    return usual, [step for step in steps if watched_from <= step.day <= today]


def evidence_of(watched: Alarm, usual: Sequence[Lookup], recent: Sequence[Lookup]) -> Iterator[float]:
    """After each of the recent steps."""
    good = min(max(_rate(usual), _LOWEST_RATE), 0.2)
    bad = max(watched.bad_rate, 4 * good)
    for_a_miss, for_a_hit = math.log(bad / good), math.log((1 - bad) / (1 - good))
    evidence, added = 0.0, defaultdict[str, float](float)
    for _, session, missed in recent:
        change = min(for_a_miss, _MOST_FROM_A_SESSION - added[session]) if missed else for_a_hit
        added[session] = max(0, added[session] + change)
        evidence = max(0, evidence + change)
        if not evidence:
            added.clear()
        yield evidence


def is_enough(evidence: float) -> bool:
    return evidence >= _EVIDENCE


def _rate(steps: Sequence[Lookup]) -> float:
    return sum(step.missed for step in steps) / len(steps)
