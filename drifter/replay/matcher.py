"""One run's way through the recordings: which answer a request gets, given the writes so far."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from drifter.base.values import Json
from drifter.replay.echo import Swap, reworded, swaps_between
from drifter.replay.library import Library
from drifter.replay.request import Request
from drifter.replay.tape import Event, Shelf, Tape, Timeline
from drifter.replay.touch import pair_writes, touches
from drifter.trace.digest import PROSE
from drifter.trace.ids import timeless

MAX_CANDIDATES = 50  # tapes tried for one request, which keeps the time per call flat in a large corpus
MAX_EPOCHS = 200


class Match(NamedTuple):
    event: Event
    answers: list[Event]
    result: Json
    swaps: list[Swap]
    tapes: list[Tape]  # the world that the run is in once it takes this answer


class Matcher:
    def __init__(self, library: Library, shelf: Shelf | None = None, without: Tape | None = None) -> None:
        self._library, self.shelf, self._without = library, shelf or library.shelf, without
        self.history = Timeline()
        self._world: list[Tape] = []
        self._told: list[Event] = []
        self._polls: dict[Event, int] = {}
        self._agree: dict[tuple[Tape, Tape], bool] = {}
        self._authored = [tape for tape in self.shelf.tapes[:1] if tape.store == "authored"]

    def find(self, request: Request) -> Match | None:
        """Changes nothing: `take` commits to a match."""
        for answers, pairs in self._candidates(request):
            event = answers[min(self._polls.get(answers[0], 0), len(answers) - 1)]
            swaps = [swap for theirs, ours in pairs for swap in swaps_between(theirs, ours.request)]
            own = swaps_between(event, request)
            if any(swap.role == PROSE and not self._is_made_up(swap) for swap in own):
                continue
            assert event.tape
            tapes = self._world_with(event.tape)
            if tapes is not None and (result := reworded(event, request, swaps + own)) is not None:
                return Match(event, answers, result, swaps + own, tapes)
        return None

    def _is_made_up(self, swap: Swap) -> bool:
        was_there = any(f'"{text}"' in self.shelf.first_sights for text in (swap.old, swap.new) if text)
        return not was_there and self._library.shaper.key.token(swap.new) not in self.shelf.wordings

    def take(self, request: Request, match: Match | None) -> None:
        """A write that missed still counts: a real server would have carried it out."""
        if match:
            self._world = match.tapes
            if match.answers[0] not in self._polls and match.event.tape not in self._authored:
                self._told.append(match.event)
            self._polls[match.answers[0]] = self._polls.get(match.answers[0], 0) + 1
        if request.rules.writes:
            event = Event(request) if match is None else _as_served(match.event, request)
            if event.changes_state:
                self.history.add(event)

    def is_untouched(self, request: Request) -> bool:
        return not any(touches(write, Event(request)) for write in self.history.writes)

    def _candidates(self, request: Request) -> Iterator[tuple[list[Event], list[tuple[Event, Event]]]]:
        place = request.key, self.history.states[-1]
        held = self.shelf.loose.get(request.loose_key, {})
        for tape in self._authored:
            groups = [answers for answers in held.get(tape, ()) if answers[0].request.key == request.key]
            yield from ((answers, []) for answers in self._in_order(groups) if not self._is_outdated(answers[0]))
        for tape in self._world:
            if place in tape.answers:
                yield tape.answers[place], []
        for answers in islice(self.shelf.exact.get(place, ()), MAX_CANDIDATES):
            if answers[0].tape not in (self._without, *self._authored):
                yield answers, []
        for tape in dict.fromkeys(chain(self._world, islice(held, MAX_CANDIDATES))):
            if tape in held and tape not in (self._without, *self._authored) and place not in tape.answers:
                yield from self._reachable(request, tape, held[tape])

    def _in_order(self, groups: list[list[Event]]) -> list[list[Event]]:
        """Of several hand-written answers with writes between them, the last whose writes the run has made."""
        made = {write.request.key for write in self.history.writes}
        ready = [
            answers
            for answers in groups
            if answers[0].tape
            and all(w.request.key in made for w in answers[0].tape.writes[groups[0][0].epoch : answers[0].epoch])
        ]
        return ready[-1:]

    def _is_outdated(self, written: Event) -> bool:
        """A hand-written read holds until it is touched by a write that missed, or by one that is listed after it."""
        writes = self.history.writes
        later = (one for one in writes if not one.call or (one.tape is written.tape and one.epoch >= written.epoch))
        return not written.request.rules.writes and any(touches(write, written) for write in later)

    def _reachable(
        self, request: Request, tape: Tape, groups: list[list[Event]]
    ) -> Iterator[tuple[list[Event], list[tuple[Event, Event]]]]:
        """Answers that were recorded after other writes, where none of the differences can have touched them."""
        found = []
        for answers in groups[:MAX_EPOCHS]:
            if answers[0].changes_state and answers[0] in self._polls:
                continue
            pairs = pair_writes(answers[0], tape, answers[0].epoch, self.history)
            if pairs is not None and all(self._same_answer(theirs, ours) for theirs, ours in pairs):
                found.append((answers, pairs))
        found = [one for one in found if one[0][0].request.key == request.key] or found
        found = [one for one in found if one[0][0].epoch == len(self.history.writes)] or found
        # If they differ, the recording itself shows that those writes mattered after all.
        if len({answers[-1].fingerprint for answers, _ in found}) == 1:
            yield found[0]

    def _same_answer(self, first: Event, second: Event) -> bool:
        if first.call is None or second.call is None:
            return False
        if first.masked == second.masked:
            return first.fingerprint == second.fingerprint
        return self._as_shape(first) == self._as_shape(second)

    def _as_shape(self, event: Event) -> str:
        assert event.call
        if event.masked or event.call.outcome != "ok":
            return event.call.outcome + (timeless(event.call.result) if event.call.outcome == "ok" else "")
        declared = self._library.declared[event.call.server]
        return "ok" + timeless(self._library.shaper.result(event.call.result or {}, declared))

    def _world_with(self, tape: Tape) -> list[Tape] | None:
        """The tape joins those in use if it contradicts none. If it holds all that was told, it can replace them."""
        if tape in self._world or tape in self._authored:
            return self._world
        if all(self._agrees(tape, other) for other in self._world):
            return [*self._world, tape]
        return [tape] if all(self._holds(tape, event) for event in self._told) else None

    def _agrees(self, first: Tape, second: Tape) -> bool:
        if (first, second) not in self._agree:
            common = first.facts.keys() & second.facts.keys()
            self._agree[first, second] = all(
                _any_pair(first.facts[fact], second.facts[fact], self._same_answer) for fact in common
            )
        return self._agree[first, second]

    def _holds(self, tape: Tape, told: Event) -> bool:
        groups = self.shelf.loose.get(told.request.loose_key, {}).get(tape, ())
        return any(answers[0].epoch == told.epoch and self._same_answer(answers[0], told) for answers in groups)


def _any_pair(first: list[Event], second: list[Event], same: Callable[[Event, Event], bool]) -> bool:
    """Two polls are of one world if they have an answer in common at either end."""
    return any(same(ours, theirs) for ours in (first[0], first[-1]) for theirs in (second[0], second[-1]))


def _as_served(recorded: Event, request: Request) -> Event:
    """A stand-in says nothing of the path that it stands for, but the recorded request does."""
    if recorded.masked:
        request.paths = recorded.request.paths
    return Event(request, recorded.call, recorded.tape, recorded.epoch)
