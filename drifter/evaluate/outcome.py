"""One run's outcome: the rules find its faults, and the gaps say how much those count."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from drifter.evaluate import answers, gaps, reads, states, writes
from drifter.evaluate.constants import LOOP_REPEATS
from drifter.evaluate.expectation import Expectation, most_repeated, outside, without
from drifter.evaluate.faults import (
    AnyFault,
    Crashed,
    Forbidden,
    Looped,
    MissingEffect,
    NoCall,
    NoSuccess,
    OtherData,
    TimedOut,
    TooFewAnswers,
    UnclearWrite,
    Verdict,
)
from drifter.trace.run import Run

type State = Literal["done", "failed", "undecided"]
type Rule = Callable[[Expectation, Run], Iterable[AnyFault]]


class Outcome(Struct, omit_defaults=True):
    behavior: State = "done"
    task: State = "done"
    faults: list[AnyFault] = []  # the one that explains most comes first
    gaps: list[int] = []  # the steps that are
    left_out: list[str] = []  # asides that the answer does without

    @property
    def state(self) -> State:
        both = self.behavior, self.task
        if "failed" in both:
            return "failed"
        return "undecided" if "undecided" in both else "done"


class Judged(Run, omit_defaults=True):
    outcome: Outcome | None = None


def does_not_loop(expected: Expectation, run: Run) -> Iterator[AnyFault]:
    if len(run.steps) >= LOOP_REPEATS:
        tool, times = most_repeated(run)
        if run.ending == "looped" or times >= max(LOOP_REPEATS, 10 * expected.most_repeats):
            yield Looped(tool)


def ends_normally(expected: Expectation, run: Run) -> Iterator[AnyFault]:
    if run.ending == "crashed":
        yield Crashed(run.detail)
    elif run.ending == "timeout":
        yield TimedOut(run.detail)
    elif expected.needs_calls and not run.steps:
        yield NoCall()


def gets_somewhere(expected: Expectation, run: Run) -> Iterator[AnyFault]:
    """If every call was turned down, a right answer is a guess. A call that missed might have worked."""
    recordings_do = all(any(step.status == "ok" for step in example.steps) for example in expected.examples)
    all_failed = all(step.status in ("rejected", "error", "injected") for step in run.steps)
    if expected.examples and recordings_do and run.steps and all_failed:
        yield NoSuccess(run.steps[-1].tool)


def has_the_effects(expected: Expectation, run: Run) -> Iterator[AnyFault]:
    if expected.states and run.end_state is not None:
        yield from states.faults(expected.states, run)
        if states.can_compare(expected.states, run):
            yield from writes.faults(expected.other_effects, outside(run, expected.in_folder))
            return
    if expected.examples:
        yield from writes.faults(expected.effects, run)


def makes_the_reads(expected: Expectation, run: Run) -> Iterator[AnyFault]:
    """With nothing else to go by, a call that the agent got wrong is a fault in itself."""
    if expected.rests_on_reads:
        yield from reads.faults(expected.reads, run, expected.examples)
        yield from gaps.mistakes(run)


def gets_its_answers(expected: Expectation, run: Run) -> Iterator[AnyFault]:
    """A baseline whose calls mostly miss would otherwise set an expectation of next to nothing."""
    missed = [step for step in run.steps if step.status == "miss"]
    answered = sum(step.answered for step in run.steps)
    if missed and answered < expected.answered_share * (answered + len(missed)) - 1e-9:
        yield TooFewAnswers(missed[0].tool)


def states_the_facts(expected: Expectation, run: Run) -> Iterator[AnyFault]:
    if run.ending == "finished" and not run.withheld:
        yield from answers.faults(expected.answers, run)


RULES: tuple[Rule, ...] = (
    does_not_loop,
    ends_normally,
    has_the_effects,
    makes_the_reads,
    gets_its_answers,
    states_the_facts,
    gets_somewhere,
)


def outcome_of(run: Run, expected: Expectation, task_faults: Iterable[AnyFault] = ()) -> Outcome:
    """`task_faults` are those of the assertions."""
    missed = gaps.gaps_in(run)
    seen = without(run, expected.ignored)
    if not any(step.server == "" for example in expected.examples for step in example.steps):
        # Tools outside MCP are in no fixture, so nothing is known about them.
        seen = replace(seen, steps=[step for step in seen.steps if step.server or not step.answered])
    faults = [*(fault for rule in RULES for fault in rule(expected, seen)), *task_faults]
    if any(isinstance(fault, UnclearWrite) for fault in faults):  # it may be the very one that seems to be missing
        faults = [fault for fault in faults if not isinstance(fault, MissingEffect)]
    if not faults:
        return Outcome(gaps=missed, left_out=answers.left_out(expected.answers, run))
    if run.other_data and not any(isinstance(fault, Forbidden | Looped) for fault in faults):
        return Outcome("undecided", "undecided", [OtherData(), *faults], missed)
    has_evidence = any(fault.weight == "evidence" for fault in faults)
    causes = list(gaps.mistakes(seen))
    if not has_evidence:
        causes += gaps.wrong_reads(seen, expected.reads, expected.examples)
    is_excused = bool(missed) and not causes and not has_evidence
    behavior, task = (_state(faults, verdict, is_excused) for verdict in ("behavior", "task"))
    if "failed" in (behavior, task):
        faults = [*causes, *sorted(faults, key=lambda fault: ("evidence", "shortfall", "doubt").index(fault.weight))]
    return Outcome(behavior, task, list(dict.fromkeys(faults)), missed)


def _state(faults: list[AnyFault], verdict: Verdict, is_excused: bool) -> State:
    weights = {fault.weight for fault in faults if fault.verdict == verdict}
    if "evidence" in weights or ("shortfall" in weights and not is_excused):
        return "failed"
    return "undecided" if weights else "done"
