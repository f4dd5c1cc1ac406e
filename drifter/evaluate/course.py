"""The course: an expectation that is learned from the baseline as well, where the recordings do not show the outcome.

A task that has only the corpus has no recording of its own, and one that only reads and gives no answer has nothing
to show for its work but its reads. The baseline then says what the job is. Candidate runs never do, and a baseline run
is judged by a course that was learned without it, so that both arms are held to the same standard.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from drifter.evaluate import effects, reads
from drifter.evaluate.constants import NEARLY_ALL
from drifter.evaluate.effects import Effects
from drifter.evaluate.expectation import Expectation, without
from drifter.evaluate.faults import AnyFault
from drifter.evaluate.outcome import Judged, Outcome, outcome_of
from drifter.evaluate.reads import Read
from drifter.evaluate.targets import targets_of, tool_of
from drifter.trace.run import Run


class Profile(NamedTuple):
    """All of a run that a course depends on. The numbers are equal for equal runs."""

    writes: int
    whole: int
    reads: frozenset[Read]
    teaches: bool  # whether it ended normally, having made a call


class Judgements(NamedTuple):
    baseline: list[Outcome]
    of: Callable[[Run], Outcome]  # for any other run


class Course:
    """Runs mostly repeat each other, so each distinct course is learned once, and each distinct run judged once."""

    def __init__(self, recorded: Expectation, floor: float, *, needs_calls: bool) -> None:
        self._recorded = recorded
        self._base = replace(recorded, rests_on_reads=True, needs_calls=needs_calls, answered_share=floor)
        self._numbers: dict[Hashable, int] = {}
        self._profiles: dict[int, tuple[Run, Profile]] = {}
        self._writers: dict[int, Run] = {}
        self._effects: dict[frozenset[tuple[int, int]], tuple[int, Effects]] = {}
        self._outcomes: dict[tuple[int, frozenset[Read], int], Outcome] = {}

    def profile(self, run: Run) -> Profile:
        if id(run) not in self._profiles:
            seen = without(run, self._recorded.ignored)
            steps = [(tool_of(step), targets_of(step), step.status, step.dropped, *step.stale) for step in seen.steps]
            writes = self._number(tuple(view for view, step in zip(steps, seen.steps, strict=True) if step.writes))
            whole = self._number((*steps, run.ending, run.detail, *_task_faults(run)))
            teaches = run.ending == "finished" and (bool(steps) or not self._base.needs_calls)
            self._writers.setdefault(writes, seen)
            self._profiles[id(run)] = run, Profile(writes, whole, reads.reads_of(seen), teaches)
        return self._profiles[id(run)][1]

    def expected_reads(self, baseline: Sequence[Run]) -> frozenset[Read]:
        teachers = self._teachers(baseline)
        return self._reads(Counter(read for profile in teachers for read in profile.reads), len(teachers))

    def learned_from(self, baseline: Sequence[Run]) -> Judgements:
        teachers = self._teachers(baseline)
        writes = Counter(profile.writes for profile in teachers)
        made = Counter(read for profile in teachers for read in profile.reads)
        examples = [*self._recorded.examples, *baseline]
        whole = self._learned(writes), self._reads(made, len(teachers))
        held_out = {}
        for own in {self.profile(run) for run in baseline}:
            if own.teaches:
                rest = self._reads(made - Counter(own.reads), len(teachers) - 1)
                held_out[own] = self._learned(writes - Counter([own.writes])), rest
        before = [self._outcome(run, *held_out.get(self.profile(run), whole), examples) for run in baseline]
        return Judgements(before, lambda run: self._outcome(run, *whole, examples))

    def _teachers(self, baseline: Sequence[Run]) -> list[Profile]:
        return [profile for profile in map(self.profile, (*self._recorded.examples, *baseline)) if profile.teaches]

    def _reads(self, made: Counter[Read], teachers: int) -> frozenset[Read]:
        """A baseline can show that a recorded read is a detour, by making it at times. It cannot just drop it."""
        recordings = len(self._recorded.examples)
        dropped = {read for read in self._recorded.reads if made[read] == recordings and teachers > recordings}
        return frozenset(dropped.union(read for read, runs in made.items() if runs >= NEARLY_ALL * teachers))

    def _learned(self, writes: Counter[int]) -> tuple[int, Effects]:
        """With a number that is equal for equal effects. Recorded ones are never changed by a baseline."""
        if self._recorded.examples:
            return -1, self._recorded.effects
        key = frozenset(writes.items())
        if key not in self._effects:
            found = effects.learn([self._writers[number] for number in writes.elements()], all_sound=False)
            usual = found.ways[0] if found.ways else Counter()
            summary = frozenset(
                (effect.tool, effect.targets, effect.seen, effect.most, usual[effect]) for effect in found.effects
            )
            self._effects[key] = self._number(summary), found
        return self._effects[key]

    def _outcome(self, run: Run, learned: tuple[int, Effects], read: frozenset[Read], examples: list[Run]) -> Outcome:
        key = learned[0], read, self.profile(run).whole
        if key not in self._outcomes:
            expected = replace(self._base, examples=examples, effects=learned[1], reads=read)
            self._outcomes[key] = outcome_of(run, expected, _task_faults(run))
        return self._outcomes[key]

    def _number(self, value: Hashable) -> int:
        return self._numbers.setdefault(value, len(self._numbers))


def _task_faults(run: Run) -> list[AnyFault]:
    """They were found when the run was made, and no course changes them."""
    outcome = run.outcome if isinstance(run, Judged) else None
    return [fault for fault in outcome.faults if fault.verdict == "task"] if outcome else []
