"""Recordings, indexed by request and by the writes that came before it."""

import json
from functools import cached_property

from msgspec import Struct, field

from drifter.base.text import glimpse, quoted
from drifter.corpus.shape import canonical
from drifter.replay.miss import Miss, Rule
from drifter.replay.noise import without_noise
from drifter.replay.request import Request
from drifter.trace.model import Call, Recording

type Place = tuple[str, int]  # a request's key, and the state in which it was made
MAX_COMPARED = 300  # requests to one tool, in looking for a similar one
_MOST_WORDINGS = 50


class Entry(Struct, eq=False, dict=True):
    """A request and what came of it: in a recording, or in the history of a run."""

    request: Request
    call: Call
    recording: "Indexed | None" = None  # None if another source answered
    writes_before: int = 0

    @property
    def is_shape(self) -> bool:
        return self.recording is not None and self.recording.store == "corpus"

    @property
    def changes_state(self) -> bool:
        """A write that failed counts too, since it can leave a trace. One that the protocol refused never ran."""
        return self.request.writes and self.call.outcome not in ("blocked", "fault")

    @property
    def replies(self) -> str:
        """What the agent said to the server's questions, which is part of the request."""
        return canonical([question.reply for question in self.call.questions]) if self.call.questions else ""

    @cached_property
    def text(self) -> str:
        return json.dumps(self.call.result, ensure_ascii=False)

    @cached_property
    def gist(self) -> str:
        """The answer, less what two recordings of one world differ in: noise, and the agent's own wording."""
        if self.recording is None:
            return self.call.outcome + without_noise(self.call.result, None)
        text = without_noise(self.call.result, self.recording.source.time)
        for write in self.recording.reworded[:_MOST_WORDINGS]:
            if write.writes_before <= self.writes_before:
                for made_up in write.request.made_up:
                    text = _without(text, str(write.request.value_of.get(made_up.token, made_up.token)))
        return self.call.outcome + text


def _without(text: str, wording: str) -> str:
    """In a result it is escaped once, or twice if it lies in JSON inside a text block."""
    once = json.dumps(wording, ensure_ascii=False)[1:-1]
    twice = json.dumps(once, ensure_ascii=False)[1:-1]
    return text.replace(twice, "").replace(once, "")


# The entries for one request in one state. There are several if the agent polled.
type Answers = list[Entry]


class History(Struct, eq=False):
    """Writes in order, with the state after each, so that equal histories are recognised at once."""

    writes: list[Entry] = []
    states: list[int] = field(default_factory=lambda: [0])
    loose_state: int = 0

    def add(self, write: Entry) -> None:
        self.writes.append(write)
        self.states.append(hash((self.states[-1], write.request.key, write.replies)))
        self.loose_state = hash((self.loose_state, write.request.loose_key, write.replies))


class Indexed(History, eq=False, kw_only=True):
    """One recording."""

    source: Recording
    entries: list[Entry] = []
    reworded: list[Entry] = []  # the writes that hold something made up afresh
    answers: dict[Place, Answers] = {}
    loose_answers: dict[Place, Answers] = {}  # by loose key and loose state, for comparing two recordings
    answer: str | None = None  # the agent's, with the ids that it has here

    @property
    def store(self) -> str:
        return self.source.store


class Index:
    """Recordings, most trusted first, with the answers that each has for a request."""

    def __init__(self, recordings: list[Indexed]) -> None:
        self.recordings = recordings
        self.exact: dict[Place, list[Answers]] = {}
        self.loose: dict[str, dict[Indexed, list[Answers]]] = {}
        for recording in recordings:
            for place, answers in recording.answers.items():
                self.exact.setdefault(place, []).append(answers)
                self.loose.setdefault(answers[0].request.loose_key, {}).setdefault(recording, []).append(answers)

    @cached_property
    def by_tool(self) -> dict[str, list[Request]]:
        found: dict[str, dict[str, Request]] = {}
        for (key, _), groups in self.exact.items():
            request = groups[0][0].request
            found.setdefault(request.reader.prefix, {})[key] = request
        return {prefix: list(requests.values()) for prefix, requests in found.items()}

    @cached_property
    def first_sights(self) -> str:
        """What reads showed before any write. Text that was there all along is not made up afresh."""
        entries = (entry for recording in self.recordings for entry in recording.entries)
        reads = (entry for entry in entries if not (entry.writes_before or entry.is_shape or entry.request.writes))
        return "\n".join({entry.text for entry in reads})

    @cached_property
    def wordings(self) -> frozenset[tuple[str, str]]:
        """Every made-up value in any recording, with the loose key of its write."""
        writes = (write.request for recording in self.recordings for write in recording.reworded)
        return frozenset((made_up.token, write.loose_key) for write in writes for made_up in write.made_up)

    def nearest(self, request: Request) -> Miss:
        """For a request that no recording holds: the most similar one that some does."""
        others = self.by_tool.get(request.reader.prefix, [])[:MAX_COMPARED]
        recorded = [other for other in others if other.key != request.key]
        if not recorded:
            return Miss(Rule.NEVER_RECORDED)
        nearest = min(recorded, key=lambda other: len(_differing(request, other)))
        fields = request.reader.root.children
        names = [
            fields[key].parameter.name if key in fields else "(undeclared)" for key in _differing(request, nearest)
        ]
        shown = "" if nearest.values is None else f", {glimpse(nearest.values)},"
        return Miss(Rule.OTHER_ARGUMENTS, f"{shown} differs in {quoted(names)}", tuple(names))


def _differing(first: Request, second: Request) -> list[str]:
    return [key for key in first.plain | second.plain if first.plain.get(key, ()) != second.plain.get(key, ())]
