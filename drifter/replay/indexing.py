"""Putting each call of a recording at its place."""

from collections.abc import Callable
from functools import cached_property

from drifter.corpus.tokens import Kind
from drifter.replay.index import Answers, Entry, Indexed, Place
from drifter.replay.reach import reaches
from drifter.replay.request import Request
from drifter.trace import ids
from drifter.trace.model import Call, Recording

_MOST_IN_FLIGHT = 100


class Indexer:
    """Indexes recordings one after another. Ids that a server made up get the names that they first had."""

    def __init__(self, request_of: Callable[[Call, str], Request]) -> None:
        """`request_of` takes a call and the store that it comes from."""
        self._request_of = request_of
        self._first_writes: dict[tuple[str, Place], Entry] = {}

    def index(self, recording: Recording) -> Indexed:
        indexed, aliases = Indexed(source=recording), _Aliases(recording)
        places = []
        for position, original in enumerate(recording.calls):
            call = aliases.applied(original)
            request = self._request_of(call, recording.store)
            entry = Entry(request, call, indexed, len(indexed.writes))
            loose_place = request.loose_key, indexed.loose_state
            places.append(((request.key, indexed.states[-1]), loose_place))
            indexed.entries.append(entry)
            if request.made_up:
                indexed.reworded.append(entry)
            if entry.changes_state:
                first = self._first_writes.setdefault((recording.store, loose_place), entry)
                if first is not entry and aliases.learn(first, entry, position):
                    entry.call = aliases.applied(original)
                    del entry.gist
                indexed.add(entry)
        indexed.answer = recording.answer and ids.renamed(recording.answer, aliases.names)
        _add_answers(indexed, places)
        return indexed


def _add_answers(indexed: Indexed, places: list[tuple[Place, Place]]) -> None:
    raced = _raced(indexed.entries)
    latest: dict[str, Answers] = {}
    for entry, (place, loose_place) in zip(indexed.entries, places, strict=True):
        if entry.call.outcome in ("blocked", "unanswered") or entry in raced:
            continue
        if place not in indexed.answers:
            earlier = latest.get(entry.request.key, [])
            latest[entry.request.key] = indexed.answers[place] = earlier if _goes_on(earlier, entry, indexed) else []
        indexed.answers[place].append(entry)
        indexed.loose_answers.setdefault(loose_place, []).append(entry)


def _goes_on(poll: Answers, entry: Entry, indexed: Indexed) -> bool:
    """Whether these answers have shown themselves to be a poll, and no write since can have reached it."""
    if len(poll) < 2 or poll[0].gist == poll[-1].gist:
        return False
    since = indexed.writes[poll[-1].writes_before : entry.writes_before]
    return not any(reaches(write.request, entry.request) for write in since)


def _raced(entries: list[Entry]) -> set[Entry]:
    """Reads that were in flight together with a write that reaches them, and may have seen either state."""
    raced = set()
    for position, entry in enumerate(entries):
        if not entry.call.overlap:
            continue
        for other in entries[max(0, position - min(entry.call.overlap, _MOST_IN_FLIGHT)) : position]:
            for write, read in ((entry, other), (other, entry)):
                if write.changes_state and not read.request.writes and reaches(write.request, read.request):
                    raced.add(read)
    return raced


class _Aliases:
    """The names that one recording's made-up ids have in the recordings before it."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.names: dict[str, str] = {}

    @cached_property
    def _mentions(self) -> dict[str, float]:
        return ids.first_mentions(self._recording.calls)

    def applied(self, call: Call) -> Call:
        return ids.renamed_call(call, self.names) if self.names else call

    def learn(self, theirs: Entry, ours: Entry, position: int) -> bool:
        """From two replies to one write. An id counts only if this reply is the first to mention it."""
        if theirs.call.result == ours.call.result:
            return False
        names = ids.minted(theirs.gist, ours.gist)
        for mine, other in names.items():
            is_new = self._mentions.get(mine) == position and other not in self._mentions
            # In a shape every value looks like an id, so only the tokens of texts are taken for one.
            if not is_new or (ours.is_shape and Kind.of(mine) not in (Kind.TEXT, Kind.UUID)):
                return False
        self.names |= names
        return bool(names)
