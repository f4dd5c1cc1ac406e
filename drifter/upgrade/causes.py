"""Whether a result differs from the recorded one through the upgrade, or through its data. Pure.

The old server is sent the same call today. What it still answers as it was recorded, the upgrade has changed. What has
changed on both servers alike has merely moved.
"""

from msgspec import Struct
from msgspec.structs import replace

from drifter.evaluate.facts import Fact
from drifter.replay.index import Entry
from drifter.trace.model import Call
from drifter.upgrade import fleeting, results
from drifter.upgrade.needed import gives
from drifter.upgrade.results import Difference


class Resent(Struct):
    entry: Entry
    difference: Difference
    now: Call | None = None  # redacted
    is_mixed: bool = False  # what the task needs has changed, and that may be the data's doing as well


def weigh(resent: Resent, old_today: Call, needed: list[Fact]) -> None:
    """Revises its difference by what the old server says today."""
    assert resent.now
    recorded, lines = resent.entry.call, resent.difference.lines
    if resent.difference.kind == "breaks its schema":
        return
    drift = results.compare(recorded, old_today, needed, {})
    if drift.kind == "same":
        if resent.difference.kind in ("same", "moved"):
            is_fleeting = fleeting.by_the_old_server(old_today.result)
            resent.difference = results.compare(recorded, resent.now, [], {}, is_fleeting)
        if resent.difference.kind == "moved":
            resent.difference.kind = "changed"
        return
    if resent.difference.kind == "same" or (drift.kind == "fails" and resent.difference.kind != "fails"):
        return
    by_upgrade = results.compare(old_today, resent.now, [fact for fact in needed if gives(old_today.result, fact)], {})
    if by_upgrade.kind not in ("same", "moved"):
        resent.difference, resent.is_mixed = by_upgrade, drift.breaks and by_upgrade.kind != "fails"
    elif resent.difference.kind in ("fails", "structure"):
        resent.difference, resent.is_mixed = replace(resent.difference, kind="broken before"), True
    else:
        resent.difference = Difference("moved", [], lines)
