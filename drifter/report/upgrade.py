"""The changes between two manifests, as a document."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from drifter.base.text import count
from drifter.report.document import Block, Line, Table, Tone

if TYPE_CHECKING:
    from drifter.upgrade.diff import ListedChange, ManifestDiff


_TONES: dict[str, Tone] = {"breaking": "bad", "risky": "warn", "safe": "good"}


def manifest_diff(found: ManifestDiff) -> list[Block]:
    if not found.changes:
        return [Line("No change that an agent would notice.", "good", strong=True)]
    severities = Counter(change.severity for change in found.changes)
    tally = ", ".join(f"{number} {severity}" for severity, number in severities.items())
    headline = Line(f"{count(severities.total(), 'change')}: {tally}", _TONES[found.changes[0].severity], strong=True)
    table = Table(["", ""], [_row(finding)[:2] for finding in found.changes])
    if any(change.calls for change in found.changes):
        table = Table(["", "change", "recorded calls", "tasks"], [_row(finding) for finding in found.changes], (2,))
    return [headline, table, *_old_names(found), *_size(found)]


def _old_names(found: ManifestDiff) -> list[Block]:
    rows: list[list[str | Line]] = [[place, finding.text] for finding in found.changes for place in finding.places]
    return [Line("These still have an old name:", "warn"), Table(["", ""], rows)] if rows else []


def _size(found: ManifestDiff) -> list[Block]:
    if not found.tokens or found.tokens[0] == found.tokens[1]:
        return []
    before, after = found.tokens
    return [Line(f"A model is shown about {after:,} tokens of tools, where it was shown {before:,}.", "dim")]


def _row(finding: ListedChange) -> list[str | Line]:
    return [
        Line(finding.severity, _TONES[finding.severity]),
        finding.text,
        str(finding.calls or ""),
        ", ".join(finding.tasks),
    ]
