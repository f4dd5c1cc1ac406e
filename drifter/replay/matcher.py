"""One run's way through the recordings: which recorded answer a request gets, given the run's writes so far.

Take this recording:

    1  read_file(/a)              -> "old"
    2  write_file(/a, "Buy milk") -> "Wrote /a"
    3  read_file(/a)              -> "Buy milk"
    4  read_file(/b)              -> "other"

and a run that calls:

    read_file(/b)                 "other", from 4. The write that came before it there cannot reach /b.
    read_file(/a)                 "old", from 1, which is in the same state: no write yet.
    write_file(/a, "Get milk")    "Wrote /a", from 2. The text is prose, so the loose keys are equal.
    read_file(/a)                 "Get milk", from 3, with the run's own wording carried over.
    write_file(/b, "x")           a miss. The agent is told that it failed, so it is no part of the history.
    list_directory(/)             a miss: no call to it was recorded.

So a match takes three things, and the first that fails is the reason for the miss: a candidate, whose history agrees
with the run's in every write that reaches it (reach.py); a world that the run may be in (worlds.py); and a reply that
the run's own wording can be carried into (echo.py).
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from drifter.base.values import Json
from drifter.replay import echo
from drifter.replay.index import Answers, Entry, History, Index, Indexed
from drifter.replay.library import Library
from drifter.replay.miss import Miss, Rule
from drifter.replay.noise import without_noise
from drifter.replay.reach import Pairs, pair_writes, reaches
from drifter.replay.request import Request
from drifter.replay.worlds import World, same_answer
from drifter.trace.model import Call

# These keep the time for one call flat in a large corpus.
MAX_RECORDINGS = 50
MAX_STATES = 200


class Candidate(NamedTuple):
    answers: Answers
    pairs: Pairs


class Match(NamedTuple):
    entry: Entry
    answers: Answers
    result: Json
    swaps: list[echo.Swap]
    world: list[Indexed]  # the recordings that the run draws on once it takes this answer


class Matcher:
    def __init__(self, library: Library, index: Index | None = None, without: Indexed | None = None) -> None:
        """`without` is a recording to leave out, for seeing what the others would make of it."""
        self._library, self._index = library, index or library.index
        self._history = History()
        self._world = World(self._index, self._same_answer)
        self._times_taken = Counter[Entry]()
        self._authored = [recording for recording in self._index.recordings[:1] if recording.store == "authored"]
        self._without = without

    def find(self, request: Request, replies: list[Json] | None = None) -> Match | Miss | None:
        """Changes nothing: `take` commits to a match. None if no recording holds the request at all.

        `replies` are what the agent has said so far to the server's questions.
        """
        miss = None
        for candidate in self._candidates(request):
            match = candidate if isinstance(candidate, Miss) else self._match(request, candidate, replies or [])
            if isinstance(match, Match):
                return match
            miss = miss or match
        return miss

    def take(self, request: Request, match: Match) -> None:
        first, recorded = match.answers[0], match.entry
        self._world.recordings = match.world
        if not self._times_taken[first]:
            self._world.show(recorded)
        self._times_taken[first] += 1
        if recorded.changes_state:
            if recorded.is_shape:  # a stand-in says nothing of the path that it stands for
                request.paths = recorded.request.paths
            self._history.add(Entry(request, recorded.call, recorded.recording, recorded.writes_before))

    def follow(self, request: Request, call: Call) -> None:
        """Take note of a call that another source answered."""
        if (entry := Entry(request, call)).changes_state:
            self._history.add(entry)

    def _match(self, request: Request, candidate: Candidate, replies: list[Json]) -> Match | Miss:
        answers = candidate.answers
        entry = answers[min(self._times_taken[answers[0]], len(answers) - 1)]
        if [question.reply for question in entry.call.questions[: len(replies)]] != replies:
            return Miss(Rule.OTHER_REPLY)
        own = echo.swaps_between(entry, request)
        if miss := echo.not_made_up(own, request, self._index, self._library.prompts):
            return miss
        assert entry.recording
        if (world := self._world.with_recording(entry.recording)) is None:
            return Miss(Rule.OTHER_WORLD)
        earlier = [swap for theirs, ours in candidate.pairs for swap in echo.swaps_between(theirs, ours.request)]
        result = echo.carried_over(entry, request, earlier + own)
        if isinstance(result, Miss):
            return result
        return Match(entry, answers, result, earlier + own, world)

    def _candidates(self, request: Request) -> Iterator[Candidate | Miss]:
        """Most trusted first: written by hand, in the very same state, and after other writes."""
        place = request.key, self._history.states[-1]
        holders = self._index.loose.get(request.loose_key, {})
        for recording in self._authored:
            yield from self._written_by_hand(request, holders.get(recording, []))
        for recording in self._world.recordings:
            if place in recording.answers:
                yield Candidate(recording.answers[place], [])
        left_out = (self._without, *self._authored)
        for answers in islice(self._index.exact.get(place, ()), MAX_RECORDINGS):
            if answers[0].recording not in left_out:
                yield Candidate(answers, [])
        for recording in dict.fromkeys(chain(self._world.recordings, islice(holders, MAX_RECORDINGS))):
            if recording in holders and recording not in left_out and place not in recording.answers:
                yield self._after_other_writes(request, recording, holders[recording])

    def _written_by_hand(self, request: Request, held: list[Answers]) -> Iterator[Candidate | Miss]:
        """Of several answers with writes listed between them, the last whose writes the run has made."""
        held = [answers for answers in held if answers[0].request.key == request.key]
        if not held:
            return
        recording = self._authored[0]
        made = {write.request.key for write in self._history.writes}
        start = held[0][0].writes_before
        due = [
            one for one in held if all(w.request.key in made for w in recording.writes[start : one[0].writes_before])
        ]
        entry = due[-1][0]
        for write in self._history.writes:
            is_later = write.recording is None or (
                write.recording is recording and write.writes_before >= entry.writes_before
            )
            if is_later and not request.writes and reaches(write.request, request):
                yield Miss(Rule.WRITE_NOT_RECORDED, write.request.reader.name)
                return
        yield Candidate(due[-1], [])

    def _after_other_writes(self, request: Request, recording: Indexed, held: list[Answers]) -> Candidate | Miss:
        """An answer from another state will do if none of the writes that differ can reach it."""
        candidates, miss = [], Miss(Rule.WRITE_NOT_RECORDED, request.reader.name)
        for answers in held[:MAX_STATES]:
            if answers[0].changes_state and self._times_taken[answers[0]]:
                continue
            pairs = pair_writes(answers[0], recording, self._history)
            if isinstance(pairs, Miss):
                miss = pairs
            elif all(self._same_answer(theirs, ours) for theirs, ours in pairs):
                candidates.append(Candidate(answers, pairs))
            else:
                miss = Miss(Rule.OTHER_WORLD)
        if not candidates:
            return miss
        candidates = [
            candidate for candidate in candidates if candidate.answers[0].request.key == request.key
        ] or candidates
        candidates = [
            candidate for candidate in candidates if candidate.answers[0].writes_before == len(self._history.writes)
        ] or candidates
        # If they differ, the recording itself shows that those writes mattered after all.
        if len({candidate.answers[-1].gist for candidate in candidates}) > 1:
            return Miss(Rule.AMBIGUOUS)
        return candidates[0]

    def _same_answer(self, first: Entry, second: Entry) -> bool:
        if first.is_shape == second.is_shape:
            return same_answer(first, second)
        return self._as_shape(first) == self._as_shape(second)

    def _as_shape(self, entry: Entry) -> str:
        call = entry.call
        if call.outcome != "ok":
            return call.outcome
        if entry.is_shape:
            return without_noise(call.result, None)
        shape = self._library.shaper.result(call.result or {}, self._library.declared[call.server])
        return without_noise(shape, None)
