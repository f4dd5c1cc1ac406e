"""All that replay knows, indexed once and shared by every run."""

from collections.abc import Collection, Mapping
from functools import cached_property

from msgspec.structs import replace

from drifter.base.values import Json, part
from drifter.replay.fresh import always_different
from drifter.replay.request import Request, Rules
from drifter.replay.standin import StandIns
from drifter.replay.stock import Stock
from drifter.replay.tape import Event, Place, Shelf, Tape
from drifter.replay.touch import touches
from drifter.trace import ids
from drifter.trace.model import CALL, Call, Recording
from drifter.trace.risk import Class, Classifier
from drifter.trace.schema import input_schema
from drifter.trace.shape import Shaper, declared_names

Ignored = Mapping[str, Mapping[str, Collection[str]]]  # by server, then by tool
_SAMPLES_WITH_RESULTS = 500


class Library:
    def __init__(self, stock: Stock, shaper: Shaper, classifier: Classifier, ignored: Ignored) -> None:
        self.stock, self.shaper, self.classifier, self._ignored = stock, shaper, classifier, ignored
        self.manifests = stock.manifests
        self.tools = {server: manifest.by_name() for server, manifest in stock.manifests.items()}
        self._rules: dict[tuple[str, str, str], Rules] = {}
        self._first_writes: dict[tuple[str, Place], Event] = {}
        recorded = [recording for recording in stock.recordings if recording.store == "fixture"]
        self._learned = always_different(recorded, lambda call: self.classify(call.server, call.name).risk != "read")

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf([self._tape(recording) for recording in self.stock.recordings])

    @cached_property
    def declared(self) -> dict[str, frozenset[str]]:
        return {server: declared_names(manifest) for server, manifest in self.manifests.items()}

    @cached_property
    def methods(self) -> dict[str, set[str]]:
        """The kinds of request that were recorded for each server."""
        seen = {(call.server, call.method) for recording in self.stock.recordings for call in recording.calls}
        return {server: {method for name, method in seen if name == server} for server in self.manifests}

    def classify(self, server: str, name: str, tool: Json | None = None) -> Class:
        return self.classifier.classify(server, name, tool or self.tools.get(server, {}).get(name))

    def rules(self, server: str, method: str, name: str, tool: Json | None = None) -> Rules:
        """`tool` defines one that the recordings do not know."""
        if (address := (server, method, name)) not in self._rules:
            tool = self.tools.get(server, {}).get(name, tool) if method == CALL else None
            kind = self.classify(server, name, tool) if method == CALL else Class("read", "hint")
            learned = {path: role for (*owner, path), role in self._learned.items() if owner == [server, name]}
            ignored = self._ignored.get(server, {}).get(name, ())
            self._rules[address] = Rules(self.shaper, address, tool or {}, kind, ignored, learned)
        return self._rules[address]

    def _request(self, call: Call, store: str) -> Request:
        rules = self.rules(call.server, call.method, call.name)
        if store == "corpus":
            return rules.request(call.arguments, call.paths, None)
        values = self.shaper.scrubber.scrub(call.arguments) if store == "authored" else call.arguments
        return rules.request(*self.shaper.arguments(values), values)

    def _tape(self, recording: Recording) -> Tape:
        tape, aliases = Tape(store=recording.store), _Aliases(recording)
        places = []
        for index, call in enumerate(recording.calls):
            call = aliases.applied(call)
            event = Event(self._request(call, tape.store), call, tape, len(tape.writes))
            fact = event.request.loose_key, tape.loose_state
            places.append(((event.request.key, tape.states[-1]), fact))
            tape.events.append(event)
            tape.worded += [event] if event.request.made_up else []
            if event.changes_state:
                first = self._first_writes.setdefault((tape.store, fact), event)
                if first is not event and aliases.learn(first, event, index):
                    event.call = aliases.applied(recording.calls[index])
                    del event.fingerprint
                tape.add(event)
        raced, latest = _raced(tape.events), dict[str, list[Event]]()
        for event, (place, fact) in zip(tape.events, places, strict=True):
            if event.call and event.call.outcome not in ("blocked", "unanswered") and event not in raced:
                if place not in tape.answers:
                    earlier = latest.get(place[0], [])
                    latest[place[0]] = tape.answers[place] = earlier if _goes_on(earlier, event, tape) else []
                tape.answers[place].append(event)
                tape.facts.setdefault(fact, []).append(event)
        return tape

    def samples(self, server: str, only: Collection[str] | None = None) -> list[Call]:
        """Recorded calls with readable arguments, for operators to see what the task needs."""
        wanted = self.tools[server].keys() & (self.tools[server] if only is None else only)
        stand_ins, found = StandIns(self.shaper.key), list[Call]()
        for recording in self.stock.recordings:
            for call in recording.calls:
                if call.server != server or call.outcome != "ok" or call.name not in wanted:
                    continue
                if recording.store == "corpus":
                    tool = self.tools[server][call.name]
                    arguments = stand_ins.arguments(call.arguments, input_schema(tool))
                    is_early = len(found) < _SAMPLES_WITH_RESULTS
                    result = stand_ins.result(call, arguments, part(tool, "outputSchema")) if is_early else None
                    call = replace(call, arguments=arguments, result=result)
                found.append(call)
        return found


def _goes_on(poll: list[Event], event: Event, tape: Tape) -> bool:
    """Whether these answers have shown themselves to be a poll, and no write since can have touched it."""
    is_poll = len(poll) > 1 and poll[0].fingerprint != poll[-1].fingerprint
    return is_poll and not any(touches(write, event) for write in tape.writes[poll[-1].epoch : event.epoch])


def _raced(events: list[Event]) -> set[Event]:
    """Reads that were in flight together with a write that touches them, and may have seen either world."""
    raced = set()
    for index, event in enumerate(events):
        for other in events[max(0, index - min(event.call.overlap, 100)) : index] if event.call else ():
            for write, read in ((event, other), (other, event)):
                if write.changes_state and not read.request.rules.writes and touches(write, read):
                    raced.add(read)
    return raced


class _Aliases:
    """Gives the ids that a server made up in one recording the names that they have in another."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._names: dict[str, str] = {}

    @cached_property
    def _mentions(self) -> dict[str, float]:
        return ids.first_mentions(self._recording.calls)

    def applied(self, call: Call) -> Call:
        return ids.renamed(call, self._names) if self._names else call

    def learn(self, theirs: Event, ours: Event, index: int) -> bool:
        names = ids.minted(theirs.fingerprint, ours.fingerprint)
        is_new = all(self._mentions.get(mine) == index and other not in self._mentions for mine, other in names.items())
        if is_new and all(mine[0] in "su" for mine in names if ours.masked):
            self._names |= names
            return bool(names)
        return False
