"""Telling the times and ids that a server makes anew for each reply from those that are its data. Pure.

`"generated_at"` differs every time, and means nothing. `"expires_at"` has the same form, and a task may hang on it.
Each function here returns an `IsFleeting`, which judges one such value by the evidence that is at hand.
"""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime

from drifter.base.values import Json
from drifter.corpus.tokens import TIMESTAMP
from drifter.replay.noise import is_near, without_bookkeeping, without_noise
from drifter.trace import ids

# Takes the recorded value and today's.
type IsFleeting = Callable[[str, str], bool]
_RANDOM = re.compile(r"[0-9a-f-]{7,}|.*\d[A-Za-z]+\d.*|.*[A-Za-z]\d+[A-Za-z].*|.*\d{10}.*")


def any_value(recorded: str, now: str) -> bool:
    return True


def by_its_looks(recorded_at: datetime | None, *, after_a_write: bool) -> IsFleeting:
    """A time that was the present, and an id that is random or that the run may have made."""

    def is_fleeting(recorded: str, now: str) -> bool:
        if TIMESTAMP.fullmatch(recorded):
            return is_near(now, datetime.now(UTC)) or is_near(recorded, recorded_at)
        return after_a_write or bool(_RANDOM.fullmatch(now))

    return is_fleeting


def by_the_old_server(result_today: Json | None) -> IsFleeting:
    """What that still returns, just as it was recorded, is data."""
    text = json.dumps(result_today, ensure_ascii=False)
    still_there = {*TIMESTAMP.findall(text), *ids.ids_in(text)}
    return lambda recorded, now: recorded not in still_there


def is_all_that_differs(is_fleeting: IsFleeting, recorded: Json | None, now: Json | None) -> bool:
    before, after = without_noise(recorded, None), without_noise(now, None)
    renamed = ids.minted(before, after)
    if before != after and not renamed:
        return False
    old_times, new_times = (TIMESTAMP.findall(without_bookkeeping(result)) for result in (recorded, now))
    pairs = [*zip(old_times, new_times, strict=False), *((old, new) for new, old in renamed.items())]
    return len(old_times) == len(new_times) and all(old == new or is_fleeting(old, new) for old, new in pairs)
