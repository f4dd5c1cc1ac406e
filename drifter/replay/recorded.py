"""The recordings as a source of answers."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from drifter.base.values import Json, part
from drifter.corpus.shape import canonical
from drifter.replay import spelling
from drifter.replay.index import Index, Indexed
from drifter.replay.library import Library
from drifter.replay.matcher import Match, Matcher
from drifter.replay.miss import Miss, Rule
from drifter.replay.request import Request
from drifter.replay.source import Incoming, Reply, Source
from drifter.replay.standin import StandIns
from drifter.trace.model import CALL, Call

_INTERNAL_ERROR = -32603

# For some recorded calls, what a new version of the server answers in their place. The key is `call_key`.
type NewResults = Mapping[str, Call]


def call_key(call: Call) -> str:
    return canonical([call.server, call.name, call.arguments, call.result])


class RecordedSource(Source):
    def __init__(
        self,
        library: Library,
        index: Index | None = None,
        *,
        without: Indexed | None = None,
        contents: bool = True,
        new: NewResults | None = None,
    ) -> None:
        """For measuring coverage, `index` and `without` narrow the library, and no `contents` are worked out."""
        self._library, self._contents, self._new = library, contents, new
        self._matcher = Matcher(library, index, without)
        self.stand_ins = StandIns(library.shaper.key)

    def answer(self, incoming: Incoming) -> Reply | Miss:
        if unmapped := incoming.original.unmapped:
            return Miss(Rule.UNMAPPED, unmapped[0].subject)
        miss = self._find(incoming)
        if isinstance(miss, Miss):
            return miss
        request, match = miss
        recorded = match.entry
        result = self._stand_in(request, match) if recorded.is_shape and self._contents else match.result
        if result is None:
            return Miss(Rule.NO_STAND_IN)
        self._matcher.take(request, match)
        assert recorded.recording
        asked = incoming.request
        is_exact = recorded.request.shape == asked.shape and recorded.request.values in (None, asked.values)
        reply = Reply(
            replace(recorded.call, result=result), "exact" if is_exact else "semantic", recorded.recording.store
        )
        if request is not asked:
            reply.request = request
        if self._new and (upgraded := self._new.get(call_key(recorded.call))):
            reply.call, reply.is_upgraded = upgraded, True
        return reply

    def follow(self, incoming: Incoming, reply: Reply) -> None:
        self._matcher.follow(incoming.request, reply.call)

    def _find(self, incoming: Incoming) -> tuple[Request, Match] | Miss:
        miss = None
        for request in self._spellings(incoming.request):
            found = self._matcher.find(request)
            if isinstance(found, Match) and request is not incoming.request:
                found = spelling.shown_in(found.entry, incoming.request) or found
            if isinstance(found, Match):
                found = self._after_questions(incoming, request, found)
                return found if isinstance(found, Miss) else (request, found)
            miss = miss or found
        if miss is None and self._contents:
            return self._library.index.nearest(incoming.request)
        return miss or Miss(Rule.NEVER_RECORDED)

    def _spellings(self, request: Request) -> Iterator[Request]:
        """The others are worked out only when the request itself has missed."""
        yield request
        yield from spelling.others(request, self._library)

    def _after_questions(self, incoming: Incoming, request: Request, match: Match) -> Match | Miss:
        """Ask what the server asked. Each reply may lead to another recording, or to none."""
        replies: list[Json] = []
        while len(replies) < len(questions := match.entry.call.questions):
            question = questions[len(replies)]
            scrubber = self._library.shaper.scrubber
            reply = incoming.ask(question.method, scrubber.localise(question.params))
            replies.append(scrubber.scrub_request(reply))
            miss = self._matcher.find(request, replies)
            if not isinstance(miss, Match):
                return Miss(Rule.OTHER_REPLY)
            match = miss
        return match

    def _stand_in(self, request: Request, match: Match) -> Json | None:
        call, stand_ins = match.entry.call, self.stand_ins
        if call.outcome == "fault":
            return {"code": _INTERNAL_ERROR, "message": "The server failed. Its message was not recorded."}
        stand_ins.known |= {token: one for token, one in request.value_of.items() if not stand_ins.is_stand_in(one)}
        stand_ins.known |= {swap.made_up.token: swap.new for swap in match.swaps}
        tool = self._library.tools[call.server].get(call.name, {}) if call.method == CALL else {}
        return stand_ins.result(call, request.values or {}, part(tool, "outputSchema"))
