"""The lines that `run`, `watch` and `history` all state a verdict with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.errors import Exit
from drifter.base.text import count
from drifter.report.document import Line

if TYPE_CHECKING:
    from drifter.evaluate.result import Violation


def verdict_line(headline: str, code: int) -> Line:
    unsettled = code in (Exit.BUDGET, Exit.INCONCLUSIVE)
    return Line(headline, "warn" if unsettled else "bad" if code else "good", strong=True)


def violation_line(one: Violation) -> Line:
    return Line(f"`{one.tool}` {one.reason}: {count(one.runs, 'run')} of {one.arm}.", "bad")
