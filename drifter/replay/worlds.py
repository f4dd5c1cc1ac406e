"""Which recordings are of one world, so that a run may draw on both.

Two recordings contradict each other if they answered the same request differently after the same writes. In a fixture
the newest then stands, and the older is set aside. The corpus holds many days and many users, so there a run keeps to
the world that its first answers came from.
"""

from collections.abc import Callable

from drifter.replay.index import Answers, Entry, Index, Indexed, Place

# Whether two entries hold the same answer.
type SameAnswer = Callable[[Entry, Entry], bool]


def same_answer(first: Entry, second: Entry) -> bool:
    if first.call.result == second.call.result:
        return first.call.outcome == second.call.outcome
    return first.gist == second.gist


def agree(first: Answers, second: Answers, same: SameAnswer = same_answer) -> bool:
    """Two polls are of one world if they have an answer in common at either end."""
    if first[0].replies != second[0].replies or _differ_only_by_noise(first[0], second[0]):
        return True
    return any(same(ours, theirs) for ours in (first[0], first[-1]) for theirs in (second[0], second[-1]))


def _differ_only_by_noise(first: Entry, second: Entry) -> bool:
    """Whatever a read shows differently in two recordings that started from the same data is noise.

    What a write returns is not: it may be an id, which later calls go on to use.
    """
    if first.recording is None or second.recording is None or first.request.writes:
        return False
    world = first.recording.source.world
    return bool(world) and world == second.recording.source.world and first.call.outcome == second.call.outcome


def standing(recordings: list[Indexed]) -> list[Indexed]:
    """Of one fixture's recordings, newest first, those that no newer one contradicts."""
    if len(recordings) < 2:
        return recordings
    known: dict[Place, Answers] = {}
    kept = []
    for recording in recordings:
        answers = recording.loose_answers
        if all(agree(known[place], answers[place]) for place in answers if place in known):
            kept.append(recording)
            for place, entries in answers.items():
                known.setdefault(place, entries)
    return kept


class World:
    """The recordings that one run has been answered from."""

    def __init__(self, index: Index, same: SameAnswer) -> None:
        self.recordings: list[Indexed] = []
        self._index, self._same = index, same
        self._shown: list[Entry] = []
        self._agreements: dict[tuple[Indexed, Indexed], bool] = {}

    def with_recording(self, recording: Indexed) -> list[Indexed] | None:
        """A recording joins those in use if it contradicts none. If it holds all that was shown, it replaces them."""
        if recording in self.recordings or recording.store == "authored":
            return self.recordings
        if all(self._agree(recording, other) for other in self.recordings):
            return [*self.recordings, recording]
        if all(self._holds(recording, entry) for entry in self._shown):
            return [recording]
        return None

    def show(self, entry: Entry) -> None:
        if entry.recording and entry.recording.store != "authored":
            self._shown.append(entry)

    def _agree(self, first: Indexed, second: Indexed) -> bool:
        if (first, second) not in self._agreements:
            ours, theirs = first.loose_answers, second.loose_answers
            common = ours.keys() & theirs.keys()
            self._agreements[first, second] = all(agree(ours[place], theirs[place], self._same) for place in common)
        return self._agreements[first, second]

    def _holds(self, recording: Indexed, shown: Entry) -> bool:
        held = self._index.loose.get(shown.request.loose_key, {}).get(recording, [])
        return any(one[0].writes_before == shown.writes_before and self._same(one[0], shown) for one in held)
