"""The changes between two manifests, as a document."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.text import count
from drifter.report.document import Block, Line, Table, Tone

if TYPE_CHECKING:
    from drifter.sources.upgrade import ManifestDiff


_TONES: dict[str, Tone] = {"breaking": "bad", "risky": "warn", "safe": "good"}


def manifest_diff(found: ManifestDiff) -> list[Block]:
    if not found.changes:
        return [Line("No change that an agent would notice.", "good", strong=True)]
    severities = [change.severity for change in found.changes]
    headline = ", ".join(f"{severities.count(severity)} {severity}" for severity in dict.fromkeys(severities))
    used = any(change.calls for change in found.changes)
    rows = [
        [
            Line(one.severity, _TONES[one.severity]),
            Line(one.text),
            Line(str(one.calls or "")),
            Line(", ".join(one.tasks)),
        ][: 4 if used else 2]
        for one in found.changes
    ]
    headers = ["", "change", "recorded calls", "tasks"] if used else ["", ""]
    return [
        Line(f"{count(len(severities), 'change')}: {headline}", _TONES[severities[0]], strong=True),
        Table(headers, rows, (2,)),
    ]
