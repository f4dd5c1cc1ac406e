"""Reads that most baseline runs make, but too few for the course.

Such a read is either a detour or the one that matters, made by a flaky agent. The course cannot tell, so each gets a
test of its own: does the candidate make it less often?
"""

import math
from collections import Counter
from typing import NamedTuple

from drifter.evaluate.constants import (
    EVIDENCE_TO_CLEAR_A_LEVEL_READ,
    EVIDENCE_TO_CLEAR_A_READ,
    EVIDENCE_TO_FAIL,
    EVIDENCE_TO_PASS,
    EVIDENCE_TO_SUSPECT_A_READ,
    KEY_READ_SHARE,
    NEARLY_ALL,
)
from drifter.evaluate.reads import Read
from drifter.evaluate.result import StoppingRule
from drifter.stats.sequential import Tally, evidence_of_drop, evidence_of_holding, tally

type Reads = frozenset[Read]


class Suspect(NamedTuple):
    read: Read
    before: Tally
    after: Tally
    has_fallen: bool  # or else it is merely in doubt


def suspects(
    baseline: list[Reads], candidate: list[Reads], expected: Reads, rule: StoppingRule, *, only_reads: bool
) -> list[Suspect]:
    """One that has fallen comes first."""
    tests = _distinct_tests(baseline, candidate, expected)
    found = []
    for pattern, read in tests.items():
        before, after = tally(pattern[: len(baseline)]), tally(pattern[len(baseline) :])
        drop = evidence_of_drop(before, after)
        # These tests share a third of the false alarms that the main one is allowed.
        if drop >= EVIDENCE_TO_FAIL + math.log(3 * rule.comparisons * len(tests)):
            return [Suspect(read, before, after, has_fallen=True)]
        if drop >= EVIDENCE_TO_SUSPECT_A_READ or (only_reads and _may_have_fallen(before, after, rule.margin)):
            found.append(Suspect(read, before, after, has_fallen=False))
    return found


def may_be_a_detour(suspect: Suspect) -> bool:
    """The quickest way to clear such a read is more baseline runs."""
    return suspect.before.rate < KEY_READ_SHARE


def _distinct_tests(baseline: list[Reads], candidate: list[Reads], expected: Reads) -> dict[tuple[bool, ...], Read]:
    """By which runs make the read. Reads that always go together are one test."""
    made = Counter(read for reads in baseline for read in reads - expected)
    for read in _unions_of_detours(baseline, made):
        del made[read]
    tests: dict[tuple[bool, ...], Read] = {}
    for read in sorted(made, key=lambda read: read.order):
        if 2 * made[read] >= len(baseline):
            tests.setdefault(tuple(read in reads for reads in (*baseline, *candidate)), read)
    return tests


def _unions_of_detours(baseline: list[Reads], made: Counter[Read]) -> set[Read]:
    """Tools that are common only because several recurring detours use them. Those have their own tests."""
    found = set[Read]()
    for reads in set(baseline):
        recurring = Counter((read.tool, read.target.path) for read in reads if read.target and made[read] > 1)
        found |= {Read(tool) for (tool, _), values in recurring.items() if values > 1}
    return found


def _may_have_fallen(before: Tally, after: Tally, margin: float) -> bool:
    """Where reads are all that a task does, each must be shown to hold, or to be a mere detour."""
    if before.rate - after.rate >= margin:
        return True
    if before.rate > KEY_READ_SHARE:
        needed = EVIDENCE_TO_PASS
    elif after.rate > max(0.5, before.rate - margin / 3):
        needed = EVIDENCE_TO_CLEAR_A_LEVEL_READ
    else:
        needed = EVIDENCE_TO_CLEAR_A_READ
    return evidence_of_holding(before, after, margin, NEARLY_ALL) < needed
