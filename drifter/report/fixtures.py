"""Fixtures and their recordings, as documents."""

import json

from drifter.base.text import clip, count, quoted
from drifter.fixture.review import Inspection, NewLine
from drifter.recordings.listing import Listed
from drifter.report.document import Block, Diff, Line, Table
from drifter.trace.model import Recording, text_of

_MOST_NEW_LINES, _MOST_RESULT_LINES = 60, 12


def inspections(found: list[Inspection]) -> list[Block]:
    blocks: list[Block] = [] if found else [Line("There is no fixture yet. Make one with `drifter record`.")]
    for inspection in found:
        seen = "visible to git" if inspection.approved else "hidden from git"
        state = f"{count(inspection.recordings, 'distinct recording')}, {count(inspection.calls, 'call')}, {seen}"
        blocks.append(Line(inspection.error or f"{inspection.path}: {state}", "good" if inspection.sound else "bad"))
        blocks += [
            Line(f"  There is a secret in {where}. Run `drifter fixture redact`.", "bad")
            for where in inspection.secrets
        ]
        blocks += [
            Line(f"  Personal data? {count(number, kind)}.", "warn") for kind, number in inspection.personal.items()
        ]
        if inspection.blocked:
            blocks.append(Line(f"  Blocked when it was recorded: {quoted(inspection.blocked)}.", "warn"))
    return blocks


def new_lines(lines: list[NewLine], path: str) -> list[Block]:
    shown = []
    for line in lines[:_MOST_NEW_LINES]:
        mark = f"@ {', '.join(line.personal)}? " if line.personal else "+ "
        shown.append(mark + clip(line.text, 300))
    rest = len(lines) - len(shown)
    return [Diff(shown), *([Line(f"And {count(rest, 'more line')}: read {path}.", "warn")] if rest else [])]


def listing(rows: list[Listed]) -> list[Block]:
    if not rows:
        return [Line("There is no recording yet. Make one with `drifter record`.")]
    cells = [
        [
            row.task,
            str(row.number),
            f"{row.time:%Y-%m-%d %H:%M}" if row.time else "",
            str(row.calls),
            row.state,
            _start(row.answer),
        ]
        for row in rows
    ]
    return [Table(["task", "", "recorded (UTC)", "calls", "", "answer"], cells, numbers=(1, 3))]


def _start(answer: str | None) -> str:
    return clip(" ".join((answer or "").split()), 60).replace("`", "'")


def recording(found: Recording) -> list[Block]:
    lines = []
    for call in (call for call in found.calls if not call.repeated):
        outcome = "" if call.outcome == "ok" else f" ({call.outcome})"
        lines.append(f"@ {call.name} {clip(json.dumps(call.arguments, ensure_ascii=False), 300)}{outcome}")
        result = text_of(call.result).splitlines()
        lines += [f"  {clip(line, 200)}" for line in result[:_MOST_RESULT_LINES]]
        if len(result) > _MOST_RESULT_LINES:
            lines.append(f"  … {count(len(result) - _MOST_RESULT_LINES, 'more line')}")
    return [Diff(lines + [f"+ {line}" for line in (found.answer or "").splitlines()])]
