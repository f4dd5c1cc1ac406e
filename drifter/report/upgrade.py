"""The changes between two manifests, as a document."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from drifter.base.text import count
from drifter.report.document import Block, Line, Table, Tone

if TYPE_CHECKING:
    from drifter.sources.upgrade import Finding, ManifestDiff


_TONES: dict[str, Tone] = {"breaking": "bad", "risky": "warn", "safe": "good"}


def manifest_diff(found: ManifestDiff) -> list[Block]:
    if not found.changes:
        return [Line("No change that an agent would notice.", "good", strong=True)]
    severities = Counter(change.severity for change in found.changes)
    tally = ", ".join(f"{number} {severity}" for severity, number in severities.items())
    headline = Line(f"{count(severities.total(), 'change')}: {tally}", _TONES[found.changes[0].severity], strong=True)
    if any(change.calls for change in found.changes):
        return [headline, Table(["", "change", "recorded calls", "tasks"], [_row(one) for one in found.changes], (2,))]
    return [headline, Table(["", ""], [_row(one)[:2] for one in found.changes])]


def _row(one: Finding) -> list[str | Line]:
    return [Line(one.severity, _TONES[one.severity]), one.text, str(one.calls or ""), ", ".join(one.tasks)]
