"""Applying a stopping rule to one task: from its runs to their outcomes, and from those to a decision."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from drifter.evaluate import assertions, broad, deep, detours, expectation, reads
from drifter.evaluate.constants import EVIDENCE_FOR_LUCK, OPENING_RUNS
from drifter.evaluate.course import Course
from drifter.evaluate.decision import Counts, Decision, more
from drifter.evaluate.deep import Terms
from drifter.evaluate.faults import AnyFault, Forbidden, LacksFact
from drifter.evaluate.outcome import Judged, Outcome, outcome_of
from drifter.evaluate.result import Cause, Comparison, StoppingRule, TaskResult
from drifter.trace.run import Run


class Judgement(NamedTuple):
    decision: Decision
    baseline: list[Outcome]
    candidate: list[Outcome]
    terms: Terms = Terms()
    cause: Cause | None = None  # where the outcomes alone do not show it


def evidence(runs: Sequence[Judged]) -> list[Judged]:
    return [run for run in runs if run.is_evidence]


def counts(outcomes: list[Outcome]) -> Counts:
    return Counts.of([outcome.state for outcome in outcomes])


class Judge:
    def __init__(self, task: TaskResult) -> None:
        self.task = task
        self.expected = expectation.learn(
            task.references, task.prompt, task.corrections, task.assertions, task.in_folder
        )
        self._course: Course | None = None

    def outcome(self, run: Run, graded: Iterable[AnyFault] = ()) -> Outcome:
        """By the recordings alone. `graded` are the faults that `check` and `rubric` found."""
        return outcome_of(run, self.expected, [*assertions.faults(self.task.assertions, run), *graded])

    def needs_a_course(self, rule: StoppingRule) -> bool:
        return rule.kind == "deep" and (self.expected.rests_on_reads or not self.task.references)

    def judge(self, comparison: Comparison, rule: StoppingRule) -> Judgement:
        baseline, candidate = evidence(self.task.baseline)[: comparison.baseline_runs], evidence(comparison.runs)
        before, after = ([self._stored(run) for run in runs] for runs in (baseline, candidate))
        if rule.kind == "broad":
            explained_by = None if comparison.kind == "today" else counts(before)
            judgement = Judgement(broad.decide(counts(after), explained_by, rule), before, after)
        elif self.needs_a_course(rule):
            judgement = self._by_course(baseline, candidate, rule)
        else:
            judgement = self._by_recordings(before, after, comparison, rule)
        if any(isinstance(fault, Forbidden) for outcome in (*before, *after) for fault in outcome.faults):
            return judgement._replace(decision=Decision("forbidden"))
        return judgement

    def _stored(self, run: Judged) -> Outcome:
        run.outcome = run.outcome or self.outcome(run)
        return run.outcome

    def _by_recordings(
        self, before: list[Outcome], after: list[Outcome], comparison: Comparison, rule: StoppingRule
    ) -> Judgement:
        # Another agent is compared in cost too, and may well be terser, so its asides are its own affair.
        terms = Terms(opening=rule.least) if comparison.kind == "agent" else Terms()
        if comparison.kind != "agent" and (lost := _lost_asides(before, after, rule)):
            after = [_lacking(outcome, lost) for outcome in after]
            terms = Terms(opening=OPENING_RUNS)
        return Judgement(deep.decide(counts(before), counts(after), rule, terms), before, after, terms)

    def _by_course(self, baseline: list[Judged], candidate: list[Judged], rule: StoppingRule) -> Judgement:
        course = self._course = self._course or Course(self.expected, rule.floor, needs_calls=bool(self.task.hints))
        learned = course.learned_from(baseline)
        before, after = learned.baseline, [learned.of(run) for run in candidate]
        theirs, ours = ([course.profile(run).reads for run in runs] for runs in (baseline, candidate))
        varies = len(set(zip(theirs, (outcome.state for outcome in before), strict=True))) > 1
        terms = Terms(
            opening=max(rule.least, OPENING_RUNS if varies else 0),
            extra_evidence=EVIDENCE_FOR_LUCK if len(set(theirs)) > 2 else 0,
            is_recorded=bool(self.task.references),
        )
        tallies = counts(before), counts(after)
        decision = deep.decide(*tallies, rule, terms)
        if decision.ground not in ("held", "unfinished", "unsettled") or not deep.is_ready(*tallies, rule, terms):
            return Judgement(decision, before, after, terms)
        writers = sum(any(step.writes and step.status == "ok" for step in run.steps) for run in baseline)
        only_reads = 2 * writers <= len(baseline)
        suspects = detours.suspects(theirs, ours, course.expected_reads(baseline), rule, only_reads=only_reads)
        if not suspects:
            return Judgement(decision, before, after, terms)
        first = suspects[0]
        if first.has_fallen:
            decision = Decision("failed")
        elif all(map(detours.may_be_a_detour, suspects)) and len(baseline) < min(rule.most, 2 * len(candidate)):
            decision = more("baseline")
        else:
            decision = deep.decide(*tallies, rule, terms._replace(is_in_doubt=True))
        fault = reads.missing(first.read, list(baseline))
        cause = Cause(decision.ground, fault, first.after.runs - first.after.hits, first.after.runs)
        return Judgement(decision, before, after, terms, cause)


def _lost_asides(before: list[Outcome], after: list[Outcome], rule: StoppingRule) -> list[str]:
    """Facts that most of the candidate's answers leave out. One baseline run that does so shows it to be optional."""
    done = [outcome for outcome in after if outcome.state == "done"]
    if len(done) < rule.least:
        return []
    left_out = Counter(fact for outcome in done for fact in outcome.left_out)
    optional = {fact for outcome in before for fact in outcome.left_out}
    return [fact for fact, runs in left_out.items() if 4 * runs > 3 * len(done) and fact not in optional]


def _lacking(outcome: Outcome, lost: list[str]) -> Outcome:
    for fact in lost:
        if fact in outcome.left_out:
            return replace(outcome, task="undecided" if outcome.gaps else "failed", faults=[LacksFact(fact)])
    return outcome
