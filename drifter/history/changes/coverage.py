"""What a check could not see or judge. No alert is an all-clear only as far as this allows."""

from msgspec import Struct

from drifter.base.text import count
from drifter.history.changes.incidents import LEAST_DAYS
from drifter.history.changes.traces import Stream
from drifter.history.changes.unread import unread
from drifter.history.days import shifted
from drifter.history.store import Store
from drifter.history.sync import Synced

_STALE_DAYS = 7


class DataCoverage(Struct):
    days: int = 0
    gaps: list[str] = []  # said, whatever the verdict
    doubts: list[str] = []  # those that leave nothing established


def coverage(store: Store, synced: Synced, today: str) -> DataCoverage:
    found = DataCoverage(store.one("SELECT count(DISTINCT day) FROM recent_responses"))
    _thin_streams(store, found)
    for gap in unread(store, synced):
        (found.doubts if gap.is_large else found.gaps).append(gap.text)
    latest = store.one("SELECT max(day) FROM responses")
    if latest and latest < shifted(today, -_STALE_DAYS):
        found.gaps.append(f"The latest response is from {latest}, so nothing is known of the days since.")
    return found


def _thin_streams(store: Store, found: DataCoverage) -> None:
    """What counts is the latest use: a long history of one client says nothing of the one that is used now."""
    last_days = "SELECT DISTINCT day FROM recent_responses ORDER BY day DESC LIMIT 7"
    query = f"SELECT client, script, count(DISTINCT day), sum(day IN ({last_days})) FROM recent_responses GROUP BY 1, 2"
    judged, unjudged, thin = 0, 0, []
    for client, script, days, lately in store.rows(query):
        if days > LEAST_DAYS:
            judged += lately
        else:
            unjudged += lately
            thin.append(
                f"{Stream(client, script).title}: {count(days, 'whole day')} of use, and it takes six to judge."
            )
    if judged > unjudged:
        found.gaps += thin
    else:
        found.doubts += thin or ["There is no whole day of use yet, and it takes six to judge."]
