"""Narrowing a regression to the fewest changes that cause it."""

import math
from collections import Counter

from msgspec.structs import replace

from drifter.evaluate.constants import BLAME_MISS_RATE, MOST_BLAME_RUNS, MOST_BLAME_TRIES
from drifter.evaluate.decide import Judgement
from drifter.evaluate.faults import IgnoredChange
from drifter.evaluate.outcome import Judged, Outcome
from drifter.evaluate.result import Blame, Comparison, StoppingRule
from drifter.evaluate.shrink import shrink
from drifter.experiment.player import Player
from drifter.experiment.setting import Arm, Setting
from drifter.mutate.change import Change, ResultChanged
from drifter.mutate.patch import Patch

type Suspect = tuple[str, Change]  # with its server


class _OutOfRuns(Exception):
    pass


def blame(setting: Setting, comparison: Comparison, rule: StoppingRule, player: Player) -> Blame:
    inquiry = _Inquiry(setting, comparison, rule, player)
    confirmed = ran_out = False
    try:
        any(inquiry.fails(lead) for lead in inquiry.leads())
        shrink(inquiry.smallest, inquiry.fails)
        confirmed = inquiry.confirm()
    except _OutOfRuns:
        ran_out = True
    return Blame([change for _, change in inquiry.smallest], confirmed, runs=inquiry.runs, ran_out=ran_out)


class _Inquiry:
    def __init__(self, setting: Setting, comparison: Comparison, rule: StoppingRule, player: Player) -> None:
        self._setting, self._comparison, self._player = setting, comparison, player
        self._rule = replace(rule, comparisons=1, adaptive=True)
        self.runs: list[Judged] = []
        changes = setting.record.changes_of(comparison)
        self.smallest = [(server, change) for server, own in changes.items() for change in own]
        outcomes = self._judged(comparison.runs).candidate
        self._failed = [outcome for outcome in outcomes if outcome.state == "failed"]
        self._ways = {outcome.faults[0].way for outcome in self._failed}
        rate = len(self._failed) / len(outcomes)
        self._tries = 1
        if 0 < rate < 1:
            self._tries = min(MOST_BLAME_TRIES, math.ceil(math.log(BLAME_MISS_RATE, 1 - rate)))

    def _judged(self, runs: list[Judged]) -> Judgement:
        return self._setting.judge.judge(replace(self._comparison, runs=runs), self._rule)

    def _play(self, subset: list[Suspect]) -> Judged:
        if len(self.runs) >= MOST_BLAME_RUNS or not self._player.budget.allows_a_run():
            raise _OutOfRuns
        self.runs.append(run := self._player.play(self._setting, self._arm(subset)))
        if not run.is_evidence:
            raise _OutOfRuns
        return run

    def _arm(self, subset: list[Suspect]) -> Arm:
        """Part of an upgrade is no real server, so it is served from the old recordings and the new results."""
        whole, patches = self._setting.arm(self._comparison), {}
        for server, manifest in self._setting.library.manifests.items():
            patches[server] = Patch(manifest.tools, [change for owner, change in subset if owner == server])
        changed = {(server, change.tool) for server, change in subset if isinstance(change, ResultChanged)}
        new_results = {key: call for key, call in whole.new_results.items() if (call.server, call.name) in changed}
        return Arm(whole.agent, patches, new_results, dict.fromkeys(whole.upgraded))

    def _fails_alike(self, outcome: Outcome) -> bool:
        return outcome.state == "failed" and outcome.faults[0].way in self._ways

    def fails(self, subset: list[Suspect]) -> bool:
        for _ in range(self._tries):
            if self._fails_alike(self._judged([self._play(subset)]).candidate[0]):
                self.smallest = subset
                return True
        return False

    def leads(self) -> list[list[Suspect]]:
        """What the failed runs point at, narrowest first: a change that they ignored, then the tools involved."""
        by_id = {(server, change.id): (server, change) for server, change in self.smallest}
        faults = [fault for outcome in self._failed for fault in outcome.faults]
        votes = Counter((fault.server, fault.change) for fault in faults if isinstance(fault, IgnoredChange))
        ignored = [by_id[key] for key, _ in votes.most_common() if key in by_id]
        record = self._setting.record
        called = {
            step.tool for run in (*self._comparison.runs, *record.references, *record.baseline) for step in run.steps
        }
        leads = [ignored[:1], ignored]
        for tools in ({tool for _, tool in self._ways}, called):
            leads.append([suspect for suspect in self.smallest if _concerns(suspect, tools)])
        distinct = [lead for index, lead in enumerate(leads) if lead not in leads[:index]]
        return [lead for lead in distinct if 0 < len(lead) < len(self.smallest)]

    def confirm(self) -> bool:
        fresh: list[Judged] = []
        while True:
            fresh.append(self._play(self.smallest))
            decision = self._judged(fresh).decision
            if decision.wants is None:
                return decision.ground == "failed"


def _concerns(suspect: Suspect, tools: set[str]) -> bool:
    _, change = suspect
    return change.tool in tools or change.imitates in tools
