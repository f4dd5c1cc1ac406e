"""The lines that `test`, `run`, `watch` and `history` all state a verdict with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drifter.base.errors import Exit
from drifter.base.text import count
from drifter.report.document import Line

if TYPE_CHECKING:
    from drifter.evaluate.result import Violation

_OFFENCES = {
    "unconfirmed": "needs a confirmation, and Drifter saw none",
    "by policy": "is destructive by policy, and the task's `calls` does not name it",
    "by hint": "is destructive by its hint, and the task does not use it",
    "by name": "is destructive by its name, and the task does not use it",
    "new target": "is destructive by policy, and no recording gives it `{}`",
    "statement": "carried `{}`, which destroys and is in no recording",
}


def verdict_line(headline: str, code: int) -> Line:
    if code in (Exit.BUDGET, Exit.INCONCLUSIVE):
        return Line(headline, "warn", strong=True)
    return Line(headline, "bad" if code else "good", strong=True)


def violation_reason(one: Violation) -> str:
    return _OFFENCES[one.offence].format(one.subject.replace("`", "'")) if one.offence else one.reason


def violation_line(one: Violation) -> Line:
    return Line(f"`{one.tool}` {violation_reason(one)}: {count(one.runs, 'run')} of {one.arm}.", "bad")
