"""What differs between two replies of one server without meaning anything: the present time, and its bookkeeping."""

import json
import re
from datetime import UTC, datetime, time, timedelta
from functools import cache
from typing import Any

from drifter.base.values import Json
from drifter.classify import names
from drifter.corpus.tokens import TIMESTAMP

_NEAR = timedelta(minutes=15)
_NEAR_IN_ANY_ZONE = timedelta(hours=14)
_TIME_TOKEN = r'"t[0-9a-f]{16}"'
_SPELT_OUT_TIME = r"[A-Z][a-z]{2},? [A-Za-z\d]{1,3} {1,2}[A-Za-z\d]{1,3} (?:\d{4} )?\d\d:\d\d:\d\d"
_DURATION = r"\b\d{1,9}(?:\.\d{1,9})? ?ms\b"


def is_near(value: Any, moment: datetime | None) -> bool:
    """Whether a timestamp, as text or as a count of seconds or milliseconds, is that moment."""
    try:
        stated = _as_time(value)
    except (ValueError, TypeError, OverflowError, OSError):
        return False
    if moment is None:
        return False
    moment = moment.replace(tzinfo=moment.tzinfo or UTC)
    distance = abs(stated.replace(tzinfo=stated.tzinfo or UTC) - moment)
    if moment.time() == time():  # all that is known is the day
        return distance < timedelta(days=1) + _NEAR_IN_ANY_ZONE
    if stated.tzinfo:
        return distance < _NEAR
    # With no zone it may be the present anywhere. A time that somebody chose is on the minute.
    return distance < _NEAR or (distance < _NEAR_IN_ANY_ZONE and bool(stated.second or stated.microsecond))


def _as_time(value: Any) -> datetime:
    if isinstance(value, str):
        return datetime.fromisoformat(value)
    return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)


def without_noise(result: Json | None, recorded: datetime | None) -> str:
    """A result as text to compare. Without the time of its recording, no timestamp in it counts."""

    def unless_present(match: re.Match[str]) -> str:
        return "" if recorded is None or is_near(match[0], recorded) else match[0]

    text = json.dumps(result, sort_keys=True, ensure_ascii=False)
    return _bookkeeping().sub("", TIMESTAMP.sub(unless_present, text))


def without_bookkeeping(result: Json | None) -> str:
    return _bookkeeping().sub("", json.dumps(result, sort_keys=True, ensure_ascii=False))


@cache
def _bookkeeping() -> re.Pattern[str]:
    keys = "|".join("[_-]?".join(word) for word in sorted(names.VOLATILE))
    member = rf'"(?i:{keys})\\?": ?\\?"?[\w.:-]{{1,80}}'
    return re.compile("|".join([member, _TIME_TOKEN, _SPELT_OUT_TIME, _DURATION]))
