"""A recording indexed by request and by the writes that came before it."""

import json
from functools import cached_property

from msgspec import Struct, field

from drifter.replay.request import Request
from drifter.trace.ids import timeless
from drifter.trace.model import Call

Place = tuple[str, int]  # a request's key, and the state of the world when it was made


class Event(Struct, eq=False, dict=True):
    """A request and what came of it: one that was recorded, or a write in the current run."""

    request: Request
    call: Call | None = None
    tape: "Tape | None" = None
    epoch: int = 0  # the number of writes before it

    @property
    def masked(self) -> bool:
        return self.tape is not None and self.tape.store == "corpus"

    @cached_property
    def text(self) -> str:
        return json.dumps(self.call.result, ensure_ascii=False) if self.call else ""

    @cached_property
    def fingerprint(self) -> str:
        """The answer, less what two recordings of one world differ in: the time, and the agent's own wording."""
        assert self.call and self.tape
        text = timeless(self.call.result)
        for write in self.tape.worded[:50]:
            for _, token in write.request.made_up if write.epoch <= self.epoch else ():
                once = json.dumps(str(write.request.known.get(token, token)), ensure_ascii=False)[1:-1]
                text = text.replace(json.dumps(once, ensure_ascii=False)[1:-1], "").replace(once, "")
        return self.call.outcome + text

    @property
    def changes_state(self) -> bool:
        """A write that failed changed nothing, unless it may have got part of the way."""
        rules = self.request.rules
        if not rules.writes or (self.call and self.call.outcome == "blocked"):
            return False
        if self.call is None or self.call.outcome in ("ok", "unanswered"):
            return True
        is_batch = any(isinstance(shape, list) and len(shape) > 1 for shape in self.request.plain.values())
        return self.call.outcome == "error" and (rules.runs_code or is_batch)


class Timeline(Struct, eq=False):
    """Writes in order, with a hash of each prefix, so that equal histories are recognised at once."""

    writes: list[Event] = []
    states: list[int] = field(default_factory=lambda: [0])
    loose_state: int = 0

    def add(self, write: Event) -> None:
        self.writes.append(write)
        self.states.append(hash((self.states[-1], write.request.key)))
        self.loose_state = hash((self.loose_state, write.request.loose_key))


class Tape(Timeline, eq=False):
    store: str = "fixture"
    events: list[Event] = []
    worded: list[Event] = []  # the writes that hold something made up afresh
    answers: dict[Place, list[Event]] = {}
    facts: dict[Place, list[Event]] = {}  # the same, by loose key and loose state


class Shelf:
    """Tapes, most trusted first, with the answers that each has for a request."""

    def __init__(self, tapes: list[Tape]) -> None:
        self.tapes = tapes
        self.exact: dict[Place, list[list[Event]]] = {}
        self.loose: dict[str, dict[Tape, list[list[Event]]]] = {}
        for tape in tapes:
            for place, answers in tape.answers.items():
                self.exact.setdefault(place, []).append(answers)
                self.loose.setdefault(answers[0].request.loose_key, {}).setdefault(tape, []).append(answers)

    @cached_property
    def by_tool(self) -> dict[str, list[Request]]:
        found: dict[str, dict[str, Request]] = {}
        for (key, _), groups in self.exact.items():
            request = groups[0][0].request
            found.setdefault(request.rules.prefix, {})[key] = request
        return {prefix: list(requests.values()) for prefix, requests in found.items()}

    @cached_property
    def wordings(self) -> frozenset[str]:
        """Every made-up value that any recording holds. Another use of one is not made up afresh."""
        return frozenset(token for tape in self.tapes for write in tape.worded for _, token in write.request.made_up)

    @cached_property
    def first_sights(self) -> str:
        """What reads showed before any write. Text that was there all along is not made up afresh either."""
        reads = (event for tape in self.tapes for event in tape.events if not event.epoch and not event.masked)
        return "\n".join({event.text for event in reads if not event.request.rules.writes})
