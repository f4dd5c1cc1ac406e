"""The end state of a sandbox's folder, which takes the place of the effects: two ways to one state are the same job.

A state is a list of deltas, each at a place such as a cell of a table or a section of a text. A run must change the
places that some recording changes, and no place that none does. Whatever differs between the recordings is noise.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.text import words
from drifter.corpus.tokens import TIMESTAMP, Kind, kind_of
from drifter.evaluate import additions, facts
from drifter.evaluate.facts import Facts, RecordedText
from drifter.evaluate.faults import AnyFault, MadeUpAmount, MissingState, UnclearState, WrongState
from drifter.evaluate.lacks import gravest, lacking
from drifter.evaluate.mentions import Text, content_words
from drifter.evaluate.slips import slip_in
from drifter.evaluate.targets import as_json
from drifter.evaluate.wording import differs_only_in_values
from drifter.trace.model import Delta
from drifter.trace.run import Run

type Place = tuple[str, ...]
_MADE_UP = re.compile(
    rf"{TIMESTAMP.pattern}|\d{{4}}-\d\d-\d\dT\d\d-\d\d-\d\d(?:-\d+)?Z?|\b1\d{{9}}(?:\d{{3}})?(?:\.\d+)?\b"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]{0,20}\d)[0-9a-f]{16,64}\b"
)
_NO_SECONDS = re.compile(r"(?<=[T ]\d\d:\d\d):00(?:\.0+)?(?![\d.])")


class Spot(Struct):
    """One place that some recording changes."""

    deltas: list[Delta]
    facts: Facts = Facts()

    @property
    def varies(self) -> bool:
        return any(delta.now != self.deltas[0].now for delta in self.deltas)


class States(Struct):
    spots: dict[Place, Spot]
    ways: list[list[Place]]  # the places that each recording changes
    prompt: Text
    ignored: list[str]

    @property
    def agreed(self) -> list[Delta]:
        return [self.spots[place].deltas[0] for place in self.ways[0] if all(place in way for way in self.ways)]

    def deltas_of(self, run: Run) -> dict[Place, Delta]:
        """By their places, without the times and random ids in the names of files."""
        found = {tuple(_MADE_UP.sub("*", step) for step in delta.place): delta for delta in run.end_state or ()}
        return {place: delta for place, delta in found.items() if not self._is_ignored(place)}

    def _is_ignored(self, place: Place) -> bool:
        return any(fnmatchcase(step, pattern) for pattern in self.ignored for step in (*place, ".".join(place[1::2])))


def learn(references: list[Run], prompt: str, ignored: list[str]) -> States | None:
    runs = [run for run in references if run.end_state is not None]
    if not runs:
        return None
    states = States({}, [], Text(prompt), ignored)
    samples: dict[Place, list[RecordedText]] = {}
    for run in runs:
        deltas = states.deltas_of(run)
        states.ways.append(list(deltas))
        for place, delta in deltas.items():
            states.spots.setdefault(place, Spot([])).deltas.append(delta)
            if isinstance(delta.now, str) and not delta.opaque:
                text = Text(_MADE_UP.sub("", delta.now))
                samples.setdefault(place, []).append(RecordedText(text, [*run.seen, *_codes_in(text)]))
    for place, texts in samples.items():
        states.spots[place].facts = _facts_of(texts, Text(str(states.spots[place].deltas[0].was or "")), states.prompt)
    return states


def _codes_in(text: Text) -> list[str]:
    return [mention.key for mention in text.values if mention.kind == "code"]


def _facts_of(samples: list[RecordedText], before: Text, prompt: Text) -> Facts:
    """What the prompt asks for must be there. If it names nothing, all that is new in the text must."""
    found = facts.learn(
        samples, lambda text, mentions: mentions, skip=lambda mention: before.holds(mention.kind, mention.key)
    )
    asked = [fact for fact in found.agreed if prompt.holds(fact.kind, fact.key)]
    if not asked:
        return found
    return replace(found, agreed=tuple(replace(fact, leads=fact in asked) for fact in found.agreed))


def can_compare(expected: States, run: Run) -> bool:
    """A file that Drifter cannot read may differ in every byte, and yet hold the same."""
    if run.end_state is None:
        return False
    deltas = expected.deltas_of(run)
    for place, spot in expected.spots.items():
        if place not in deltas:
            continue
        is_opaque = any(delta.opaque for delta in (deltas[place], *spot.deltas))
        if is_opaque and all(delta.now != deltas[place].now for delta in spot.deltas):
            return False
    return True


def faults(expected: States, run: Run) -> Iterator[AnyFault]:
    deltas = expected.deltas_of(run)
    for place, delta in deltas.items():
        if place not in expected.spots:
            yield WrongState(tuple(delta.place), _shown(delta.was), _shown(delta.now))
        elif not delta.opaque and (fault := _differs(delta, expected.spots[place], expected.prompt, run.seen)):
            yield fault
    nearest = min(expected.ways, key=lambda way: sum(place not in deltas for place in way))
    for place in nearest:
        if place not in deltas:
            recorded = expected.spots[place].deltas[0]
            yield MissingState(place, _shown(recorded.now), _shown(recorded.was))


def _differs(delta: Delta, spot: Spot, prompt: Text, seen: list[str]) -> AnyFault | None:
    if any(_same(delta.now, one.now, prompt) and _same(delta.was, one.was, prompt) for one in spot.deltas):
        return None
    recorded = spot.deltas[0]
    wrong = WrongState(tuple(delta.place), _shown(recorded.now), _shown(delta.now))
    if not (isinstance(delta.now, str) and isinstance(recorded.now, str)):
        is_noise = spot.varies and delta.now is not None and type(delta.now) is type(recorded.now)
        return None if is_noise else wrong
    if gravest(spot.facts, lacking(spot.facts, Text(delta.now))):
        return wrong
    if lost := _lost_line(delta, spot):
        return WrongState(wrong.place, _shown(lost), "")
    # Beside what the recordings wrote stand the lines that they left as they were.
    left = [line for line in str(delta.was or "").splitlines() if all(line not in str(one.was) for one in spot.deltas)]
    texts = [Text("\n".join([str(one.now or ""), *left])) for one in spot.deltas]
    if slip := slip_in(Text(delta.now), texts, prompt.plain):
        return wrong if slip.is_certain else _in_doubt(wrong)
    if not delta.was and all(map(_takes_words_out, spot.deltas)):
        # The new text stands beside the old. One recording cannot show whether the old had to go.
        both = replace(wrong, got=_shown(f"{recorded.was}\n{delta.now}"))
        return both if len(spot.deltas) > 1 else _in_doubt(both)
    return _in_other_words(delta, spot, seen, wrong)


def _in_other_words(delta: Delta, spot: Spot, seen: list[str], wrong: WrongState) -> AnyFault | None:
    """For a text that has the facts of the recorded ones, and is none of them."""
    text, recorded = str(delta.now), str(spot.deltas[0].now)
    is_prose = kind_of(text) == kind_of(recorded) == Kind.PROSE
    if not text.strip() and all(str(one.now or "").strip() for one in spot.deltas):
        return wrong
    if spot.varies and not is_prose:
        return None
    if differs_only_in_values(recorded, text) and not spot.varies:
        return wrong
    if is_prose and content_words([text]) & content_words(str(one.now) for one in spot.deltas):
        was_there = (mention.key for mention in Text(str(delta.was or "")).values)
        amount = additions.made_up(spot.facts, Text(_MADE_UP.sub("", text)), [*seen, *was_there])
        return MadeUpAmount(amount) if amount else None
    is_one_value = not re.search(r"\s", recorded.strip())
    return wrong if is_one_value else _in_doubt(wrong)


def _in_doubt(wrong: WrongState) -> UnclearState:
    return UnclearState(wrong.place, wrong.expected, wrong.got)


def _same(ours: Any, theirs: Any, prompt: Text) -> bool:
    """Spacing aside, and the times and ids that the prompt did not ask for."""
    if ours == theirs:
        return True

    def unless_asked(match: re.Match[str]) -> str:
        is_asked = any(prompt.holds(mention.kind, mention.key) for mention in Text(match[0]).values)
        return _NO_SECONDS.sub("", match[0]) if is_asked else "*"

    first, second = (_MADE_UP.sub(unless_asked, str(value)).split() for value in (ours, theirs))
    return ours is not None and theirs is not None and first == second


def _takes_words_out(delta: Delta) -> bool:
    before, after = (set(words(str(text or ""))) for text in (delta.was, delta.now))
    return bool(before - after)


def _lost_line(delta: Delta, spot: Spot) -> str:
    """One from which the edit removed words that every recording keeps."""
    accounted_for = content_words([str(delta.now or ""), *(str(one.was or "") for one in spot.deltas)])
    return next((line for line in str(delta.was or "").splitlines() if content_words([line]) - accounted_for), "")


def _shown(value: Any) -> str:
    return "" if value is None else as_json(value)
