"""`--live-reads`: a missed call to a tool that is known to be read-only goes to the real server."""

import threading

from drifter.corpus.shape import canonical
from drifter.live.session import LiveSession
from drifter.replay.library import Library
from drifter.replay.reach import reaches
from drifter.replay.request import Request
from drifter.replay.source import Incoming, Reply, Source
from drifter.trace.model import CALL, Call


class LiveAnswers:
    """Shared by all runs. Each read is sent once, so that both arms see the same, and none is stored."""

    def __init__(self, session: LiveSession) -> None:
        self._session, self._lock = session, threading.Lock()
        self._answers: dict[str, Call] = {}

    def get(self, call: Call) -> Call:
        with self._lock:
            if (key := canonical([call.server, call.name, call.arguments])) not in self._answers:
                self._answers[key] = self._session.send(call)
            return self._answers[key]


class LiveReads(Source):
    """The real server knows nothing of this run's writes or stand-ins, so neither may bear on the read."""

    def __init__(self, answers: LiveAnswers, library: Library) -> None:
        self._answers, self._library = answers, library
        self._writes: list[Request] = []

    def follow(self, incoming: Incoming, reply: Reply) -> None:
        if incoming.request.writes:
            self._writes.append(incoming.request)

    def answer(self, incoming: Incoming) -> Reply | None:
        reader = incoming.request.reader
        is_recorded_tool = reader.method == CALL and reader.name in self._library.tools[reader.server]
        if not (is_recorded_tool and reader.kind.may_go_live) or incoming.has_stand_ins or incoming.original.unmapped:
            return None
        if any(reaches(write, incoming.request) for write in self._writes):
            return None
        answered = self._answers.get(Call(reader.name, incoming.original.arguments, server=reader.server))
        return None if answered.outcome == "fault" else Reply(answered, "live", "live")
