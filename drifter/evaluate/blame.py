"""Narrowing a regression to the fewest changes that cause it."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from drifter.evaluate.conclude import evidence, judged, stale_changes
from drifter.evaluate.player import Player
from drifter.evaluate.result import Blame, Comparison, Rule
from drifter.evaluate.setting import Arm, Setting
from drifter.mutate.change import Change
from drifter.mutate.patch import Patch
from drifter.trace.run import Run

MOST_RUNS = 40
Suspect = tuple[str, Change]


class _OutOfRuns(Exception):
    pass


def shrink(items: list[Suspect], fails: Callable[[list[Suspect]], bool]) -> list[Suspect]:
    """Delta debugging: a failing subset from which no one item can be taken away."""
    parts = 2
    while len(items) > 1:
        size = math.ceil(len(items) / parts)
        starts = range(0, len(items), size)
        pieces = [items[start : start + size] for start in starts]
        rests = [items[:start] + items[start + size :] for start in starts] if len(pieces) > 2 else []
        if smaller := next((subset for subset in pieces + rests if fails(subset)), None):
            items, parts = smaller, 2 if smaller in pieces else max(parts - 1, 2)
        elif size == 1:
            break
        else:
            parts *= 2
    return items


class _Inquiry:
    def __init__(self, setting: Setting, comparison: Comparison, rule: Rule, player: Player) -> None:
        self.setting, self.comparison, self.player = setting, comparison, player
        self.rule = replace(rule, comparisons=1, adaptive=True)
        self.runs: list[Run] = []
        self.smallest = [(server, change) for server, changes in comparison.changes.items() for change in changes]
        candidate = evidence(comparison.runs)
        ways = self.ways(candidate)
        self.failed = [run for run, way in zip(candidate, ways, strict=True) if way]
        self.known_ways = set(filter(None, ways))
        rate = len(self.failed) / len(candidate) if candidate else 0
        # Enough tries that a subset which fails as often as the whole is missed only one time in ten.
        self.tries = 1 if rate in (0, 1) else min(5, math.ceil(math.log(0.1) / math.log(1 - rate)))

    def ways(self, runs: list[Run]) -> list[str | None]:
        """How each run failed, if it did: the first words of the reason, which name the tool."""
        judgement = judged(self.setting.record, runs, self.rule, self.comparison.baseline_runs)
        reasons = zip(judgement.departures[1], judgement.failures[1], strict=True)
        return [(departure or failure or "").partition(" ")[0] or None for departure, failure in reasons]

    def play(self, subset: list[Suspect]) -> Run:
        if len(self.runs) >= MOST_RUNS or not self.player.can_go_on():
            raise _OutOfRuns
        manifests = self.setting.library.manifests
        patches = {
            name: Patch(manifests[name].tools, [c for owner, c in subset if owner == name]) for name in manifests
        }
        self.runs.append(run := self.player.play(self.setting, Arm(self.setting.baseline.agent, patches)))
        if not run.is_evidence:
            raise _OutOfRuns
        return run

    def fails(self, subset: list[Suspect]) -> bool:
        found = any(self.ways([self.play(subset)])[0] in self.known_ways for _ in range(self.tries))
        self.smallest = subset if found else self.smallest
        return found

    def leads(self) -> list[list[Suspect]]:
        """What the failed runs point at, narrowest first: a change that they ignored, then the tools at the parting."""
        by_id = {(server, change.id): (server, change) for server, change in self.smallest}
        ignored = [by_id[key] for key, _ in stale_changes(self.failed).most_common()]
        named = {way.strip("`") for way in self.known_ways}
        called = {step.tool for run in (*self.failed, *self.setting.record.baseline) for step in run.steps}
        near = [[one for one in self.smallest if {one[1].tool, one[1].imitates} & tools] for tools in (named, called)]
        leads = [ignored[:1], ignored, *near]
        return [lead for n, lead in enumerate(leads) if 0 < len(lead) < len(self.smallest) and lead not in leads[:n]]

    def confirm(self) -> bool:
        fresh: list[Run] = []
        while True:
            fresh.append(self.play(self.smallest))
            judgement = judged(self.setting.record, fresh, self.rule)
            verdicts = judgement.behavior.verdict, judgement.task.verdict
            if "fail" in verdicts or judgement.wants is None:
                return "fail" in verdicts


def blame(setting: Setting, comparison: Comparison, rule: Rule, player: Player) -> Blame:
    inquiry = _Inquiry(setting, comparison, rule, player)
    try:
        any(inquiry.fails(lead) for lead in inquiry.leads())
        shrink(inquiry.smallest, inquiry.fails)
        confirmed = inquiry.confirm()
        note = "confirmed on fresh runs" if confirmed else "not confirmed: fresh runs with only this did not fail"
    except _OutOfRuns:
        confirmed, note = False, "not confirmed: the runs allowed for blame were used up"
    return Blame([change for _, change in inquiry.smallest], confirmed, note, inquiry.runs)
