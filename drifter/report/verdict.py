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


def violation_reason(violation: Violation) -> str:
    return (
        _OFFENCES[violation.offence].format(violation.subject.replace("`", "'"))
        if violation.offence
        else violation.reason
    )


def violation_line(violation: Violation) -> Line:
    return Line(
        f"`{violation.tool}` {violation_reason(violation)}: {count(violation.runs, 'run')} of {violation.arm}.", "bad"
    )
