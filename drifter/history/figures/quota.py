"""`history quota`: what a point of a plan's weekly limit buys, and rises that no local use explains.

Codex logs its limits. Claude Code gives them only to a status line, whose command passes them to `sample`.
"""

import time
from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple

from drifter.base.values import part
from drifter.history.days import shifted, today
from drifter.history.figures.selection import Selection
from drifter.history.figures.sheet import Cell, Sheet, Summary
from drifter.history.figures.spending import spending, tokens_in
from drifter.history.rows import At
from drifter.history.store import Store
from drifter.history.sync import EVENTS
from drifter.history.transcripts.codex import quota_sample

_WINDOW = "seven_day"
_DAYS = 14
_LEEWAY = 4  # a rise may be this many times what the local use usually costs, and a point more for rounding


class Rise(NamedTuple):
    day: str
    points: float
    dollars: float  # of the use on this machine
    is_local: bool = True


def sample(store: Store, status_line_input: bytes) -> None:
    limits = part(msgspec.json.decode(status_line_input), "rate_limits")
    at = At("claude-code", "", today(), time.time(), "", False, False)
    for window, limit in limits.items():
        match limit:
            case {"used_percentage": int() | float() as used}:
                store.db.execute(EVENTS, astuple(quota_sample(at, window, used, limit.get("resets_at"))))


def quota(store: Store) -> Summary:
    since, summary = shifted(today(), -_DAYS), Summary({}, [])
    query = "SELECT client, detail, time, day, value FROM events WHERE kind = 'quota' AND day >= :since ORDER BY time"
    periods: dict[str, dict[str, list[tuple[float, str, float]]]] = defaultdict(lambda: defaultdict(list))
    for client, period, moment, day, used in store.rows(query, since=since):
        if period.startswith(_WINDOW + "/"):
            periods[client][period].append((moment, day, used))
    for client, own in periods.items():
        rises = _placed([rise for samples in own.values() for rise in _rises(store, client, samples, since)])
        summary.sheets.append(_sheet(client, rises))
        if unexplained := sum(rise.points for rise in rises if not rise.is_local):
            summary.notes.append(f"{client}: {unexplained:g} points went with too little use here to explain them.")
    return summary


def _rises(store: Store, client: str, samples: list[tuple[float, str, float]], since: str) -> list[Rise]:
    """Dollars are known for a session's day, and are shared out over its responses by their tokens."""
    days = defaultdict(list)
    for piece in spending(store, Selection(since, client=client)):
        days[piece.session, piece.day].append(piece)
    a_token = {key: sum(piece.dollars for piece in own) / (tokens_in(own) or 1) for key, own in days.items()}
    query = """SELECT time, session, day, coalesce(input, 0) + coalesce(written, 0) + coalesce(read, 0) + output
        FROM responses WHERE client = :client AND time > :first AND time <= :last AND output IS NOT NULL
        ORDER BY time"""
    responses = store.rows(query, client=client, first=samples[0][0], last=samples[-1][0])
    times, rises, highest = [response[0] for response in responses], [], samples[0][2]
    for (start, _, _), (end, day, used) in pairwise(samples):
        first, last = bisect_right(times, start), bisect_right(times, end)
        dollars = sum(a_token.get((session, day), 0) * tokens for _, session, day, tokens in responses[first:last])
        rises.append(Rise(day, max(0, used - highest), dollars))
        highest = max(highest, used)  # an idle terminal may still show an older figure
    return rises


def _placed(rises: list[Rise]) -> list[Rise]:
    a_point = median([rise.dollars / rise.points for rise in rises if rise.dollars and rise.points] or [1])
    return [rise._replace(is_local=rise.points <= 1 + _LEEWAY * rise.dollars / a_point) for rise in rises]


def _sheet(client: str, rises: list[Rise]) -> Sheet:
    days: dict[str, list[Rise]] = defaultdict(list)
    for rise in sorted(rises, key=lambda rise: rise.day):
        days[rise.day].append(rise)
    rows: list[list[Cell]] = []
    for day, own in (*days.items(), ("in all", rises)):
        points = sum(rise.points for rise in own if rise.is_local)
        elsewhere = sum(rise.points for rise in own if not rise.is_local)
        dollars = sum(rise.dollars for rise in own if rise.is_local)
        rows.append([day, points, dollars, dollars / points if points else None, elsewhere])
    columns = ["day", "points", "dollars", "dollars a point", "points used elsewhere"]
    return Sheet(f"The weekly limit of {client}", columns, rows)
