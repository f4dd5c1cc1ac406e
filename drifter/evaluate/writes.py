"""Setting a run's writes against the expected effects.

A write that missed was never made, so Drifter did not see it succeed. It still counts as made where that is all but
certain: it has every agreed argument, it differs only where the recordings themselves differ, and it comes after the
writes that it may depend on. Any other miss is either evidence or a doubt.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from drifter.base.text import words
from drifter.classify import names
from drifter.evaluate import additions
from drifter.evaluate.effects import Effect, Effects, FreeText, Way, reused_key, text_at
from drifter.evaluate.faults import (
    AnyFault,
    ExtraEffect,
    MadeUpAmount,
    MissingEffect,
    OutOfOrder,
    ReusedKey,
    ThinText,
    UnclearWrite,
    WrongArgument,
    WrongText,
)
from drifter.evaluate.lacks import gravest, lacking
from drifter.evaluate.likeness import Likeness, compare
from drifter.evaluate.mentions import Text, content_words
from drifter.evaluate.slips import slip_in
from drifter.evaluate.targets import shown, targets_of, tool_of
from drifter.trace.run import Run, Step


def faults(expected: Effects, run: Run) -> Iterator[AnyFault]:
    writes = [step for step in expected.writes_in(run) if step.status in ("ok", "miss")]
    ledger = _Ledger(expected)
    for step in writes:
        yield from ledger.enter(step)
    if not expected.reuses_keys and (reuse := reused_key(writes)):
        yield ReusedKey(reuse[0].tool, reuse[1])
    yield from ledger.out_of_order()
    yield from ledger.wrong_texts(run.seen)
    yield from ledger.unexplained()
    yield from ledger.missing()


class _Ledger:
    """Which effect each of a run's writes is."""

    def __init__(self, expected: Effects) -> None:
        self._expected = expected
        self._made: dict[Effect, list[Step]] = {}
        self._attempted: dict[Effect, None] = {}  # in the order of the first attempts
        self._unclear: list[Step] = []

    def _times(self, effect: Effect) -> int:
        return len(self._made.get(effect, ()))

    def enter(self, step: Step) -> Iterator[AnyFault]:
        candidates = [(one, compare(step, one)) for one in self._expected.effects if one.tool == tool_of(step)]
        if not candidates or step.unmapped:
            self._unclear.append(step)
            return
        effect, likeness = min(candidates, key=self._distance)
        answered = [one for one in self._made.get(effect, ()) if one.answered]
        if likeness.is_same:
            self._attempted.setdefault(effect)
        if likeness.wrong:
            yield self._wrong(step, effect, likeness.wrong)
        elif likeness.is_same and len(answered) >= effect.most:
            yield ExtraEffect(step.tool, shown(step), effect.most)
        elif likeness.is_same and step.answered:
            self._add_answered(step, effect)
        elif likeness.is_same and self._times(effect) < effect.most and self._would_succeed(step, effect):
            self._made.setdefault(effect, []).append(step)
        else:
            self._unclear.append(step)

    def _distance(self, candidate: tuple[Effect, Likeness]) -> tuple[int, int, bool, int]:
        effect, likeness = candidate
        return len(likeness.wrong), len(likeness.unclear), self._times(effect) >= effect.most, -len(effect.targets)

    def _wrong(self, step: Step, effect: Effect, paths: list[str]) -> AnyFault:
        if sum(one.answered for one in self._made.get(effect, ())) >= effect.most:
            return ExtraEffect(step.tool, shown(step))
        expected = shown(effect.example, (target for target in effect.targets if target.path in paths))
        return WrongArgument(
            step.tool, expected, shown(step, (target for target in targets_of(step) if target.path in paths))
        )

    def _add_answered(self, step: Step, effect: Effect) -> None:
        """The agent was told that its earlier attempts failed, so this takes their place."""
        made = self._made.setdefault(effect, [])
        if len(made) >= effect.most:
            made.remove(next(one for one in made if not one.answered))
        made.append(step)
        self._unclear = [one for one in self._unclear if one.answered or not _may_be_retried_as(one, step)]

    def _would_succeed(self, step: Step, effect: Effect) -> bool:
        if step.declined or step.dropped:
            return False
        for path, text in effect.texts.items():
            # Text that every recording has word for word may be a name, and not free text.
            if len(text.wordings) <= effect.most and step.targets.get(path, "") not in text.wordings:
                return False
        return not any(_may_depend(step, earlier.example) for earlier in effect.after if earlier not in self._made)

    def out_of_order(self) -> Iterator[AnyFault]:
        order = list(self._attempted)
        for position, effect in enumerate(order):
            for earlier in effect.after:
                if earlier in order[position + 1 :] and _gravity(effect.example) > _gravity(earlier.example):
                    yield OutOfOrder(effect.tool.name, earlier.tool.name)

    def wrong_texts(self, seen: Collection[str]) -> Iterator[AnyFault]:
        for effect, steps in self._made.items():
            if len(steps) < effect.most:  # its facts may lie in the write that is missing
                continue
            for path, expected in effect.texts.items():
                if not all(step.targets.get(path, "") in expected.wordings for step in steps):
                    whole = Text("\n".join(text_at(steps, other).plain for other in effect.texts))
                    yield from _text_faults(steps, path, expected, seen, whole)

    def unexplained(self) -> Iterator[AnyFault]:
        for step in self._unclear:
            if self._may_be_harmless(step):
                yield UnclearWrite(step.tool, shown(step))
            else:
                yield ExtraEffect(step.tool, shown(step))

    def _may_be_harmless(self, step: Step) -> bool:
        """It may be an effect in other words, or may change nothing at all."""
        if step.lookalike:
            return False
        is_opaque = step.risk == "unknown" or names.runs_code(step.tool) or names.has(step.tool, names.GESTURES)
        if is_opaque or step.unmapped or tool_of(step) in self._expected.refused:
            return True
        for effect in self._expected.effects:
            is_open = sum(one.answered for one in self._made.get(effect, ())) < effect.most
            if is_open and (effect.tool == tool_of(step) or _shares_a_path(step, effect.example)):
                return True
        return False

    def missing(self) -> Iterator[AnyFault]:
        made: Way = Counter({effect: len(steps) for effect, steps in self._made.items()})
        nearest = min(self._expected.ways, key=lambda way: (way - made).total(), default=made)
        for effect in nearest - made:
            yield MissingEffect(effect.tool.name, shown(effect.example, effect.targets), nearest[effect], made[effect])


def _text_faults(
    steps: list[Step], path: str, expected: FreeText, seen: Collection[str], whole: Text
) -> Iterator[AnyFault]:
    """`whole` is all of the write's free text. A fact may move from a message's subject to its body."""
    if not steps[0].original_arguments:
        return
    tool, text = steps[0].tool, text_at(steps, path)
    lacks = lacking(expected.facts, text, seen)
    lacks = [lack for lack in lacks if lack.instead or not whole.holds(lack.fact.kind, lack.fact.key)]
    if lack := gravest(expected.facts, lacks):
        if lack.instead or len(lacks) == len(expected.facts.agreed):
            yield WrongText(tool, path, lack.fact.text, lack.instead)
        else:
            yield ThinText(tool, path, lack.fact.text)
    elif text.plain.strip() and not content_words([text.plain]) & expected.words:
        yield ThinText(tool, path)
    elif slip := slip_in(text, expected.recorded, expected.prompt):
        yield (WrongText if slip.is_certain else ThinText)(tool, path, slip.lacks, slip.instead)
    elif amount := additions.made_up(expected.facts, text, seen):
        yield MadeUpAmount(amount)


def _may_be_retried_as(missed: Step, step: Step) -> bool:
    return tool_of(missed) == tool_of(step) or _shares_a_path(missed, step)


def _shares_a_path(first: Step, second: Step) -> bool:
    """`write_file` may do what `edit_file` did. A tool that deletes does not."""
    if names.risk_of(first.tool) == "destructive":
        return False
    ours, theirs = (
        {step.targets[path] for path, role in step.roles.items() if role == "path"} for step in (first, second)
    )
    return bool(ours & theirs) and bool(names.subjects(first.tool) & names.subjects(second.tool))


def _may_depend(step: Step, earlier: Step) -> bool:
    """Whether a write may fail, or do something else, without one that the recordings always make first."""
    verbs = set(words(step.tool))
    if verbs & (names.CONCLUDING | names.GESTURES | names.RUNNING_CODE) or _gravity(step) > _gravity(earlier):
        return True
    if step.tool == earlier.tool and verbs & names.ADDING:
        # One channel for two members is no tie. A folder that is the parent of the next is.
        ours, theirs = targets_of(step), targets_of(earlier)
        return bool({target.token for target in ours - theirs} & {target.token for target in theirs})
    return bool({target.token for target in targets_of(step)} & {target.token for target in targets_of(earlier)})


def _gravity(step: Step) -> int:
    """Servers hint that an edit is destructive, since it overwrites. That is less grave than a deletion."""
    if step.destroys:
        return 2
    if step.risk != "destructive":
        return 0
    return 1 if names.risk_of(step.tool) == "write" else 2
