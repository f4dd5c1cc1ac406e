"""Real servers as a source of answers that takes over at a run's first miss.

Until then it only takes note of the run's calls. It then sends them all, so that the servers are in the state that the
agent believes them to be in, and answers every call from there on.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec.structs import replace

from drifter.base.errors import UsageError
from drifter.base.text import clip
from drifter.base.values import leaves
from drifter.live.session import LiveSession
from drifter.privacy import marks
from drifter.replay.miss import Miss, Rule
from drifter.replay.source import Incoming, Reply, Source
from drifter.trace.model import Call, text_of


class Earlier(NamedTuple):
    call: Call
    writes: bool


class Remit(NamedTuple):
    servers: Collection[str]  # they share a world, and so take over together
    store: str = "sandbox"
    from_the_start: bool = False
    upgraded: Collection[str] = ()  # new versions, which get a call as the agent sent it
    permits: Callable[[Call], bool] = lambda call: True
    # Takes an earlier read as it was answered then and now, and says whether the data is still the same.
    is_unchanged: Callable[[Call, Call], bool] = lambda then, now: True


class Takeover(Source):
    def __init__(self, session: LiveSession, terms: Remit) -> None:
        self._session, self._terms, self.servers = session, terms, terms.servers
        self._earlier: list[Earlier] = []
        self.has_started = False
        self.failure = ""  # once the servers' state is unknown, they can answer nothing more

    @property
    def has_written(self) -> bool:
        return any(earlier.writes for earlier in self._earlier)

    def has_taken_over(self, server: str) -> bool:
        return server in self._terms.servers and (self.has_started or self._terms.from_the_start)

    def follow(self, incoming: Incoming, reply: Reply) -> None:
        if incoming.server in self._terms.servers:
            answered = replace(self._call(incoming), result=reply.call.result, outcome=reply.call.outcome)
            self._earlier.append(Earlier(replace(answered, questions=reply.call.questions), incoming.request.writes))

    def answer(self, incoming: Incoming) -> Reply | Miss | None:
        if incoming.server not in self._terms.servers:
            return None
        call = self._call(incoming)
        if problem := self._obstacle(call) or self.catch_up():
            return Miss(Rule.SERVER_FAILED, problem)
        try:
            answered = self._session.send(call, incoming.ask)
        except UsageError as error:
            self.failure = str(error)
            return Miss(Rule.SERVER_FAILED, self.failure)
        return Reply(answered, self._terms.store, self._terms.store, incoming.server in self._terms.upgraded)

    def catch_up(self) -> str:
        """Says what went wrong, if anything did."""
        if self.has_started or self.failure:
            return self.failure
        try:
            self.failure = next(filter(None, map(self._send_again, self._earlier)), "")
        except UsageError as error:
            self.failure = str(error)
        self.has_started = not self.failure
        return self.failure

    def _send_again(self, earlier: Earlier) -> str:
        then = earlier.call
        if obstacle := self._obstacle(then):
            return obstacle if earlier.writes else ""
        now = self._session.send_again(then, writes=earlier.writes)
        if earlier.writes and now.outcome != then.outcome:
            return f"`{then.name}` no longer ends as it was recorded ({clip(text_of(now.result), 120)})"
        if not earlier.writes and not self._terms.is_unchanged(then, now):
            return f"`{then.name}` now gives other data than was recorded"
        return ""

    def _obstacle(self, call: Call) -> str:
        if any(marks.is_mark(value) for _, value in leaves(call.arguments)):
            return f"a call to `{call.name}` holds a redacted value"
        if not self._terms.permits(call):
            return f"`{call.name}` may write, and is not allowed to reach the server"
        return ""

    def _call(self, incoming: Incoming) -> Call:
        if incoming.server in self._terms.upgraded:
            return Call(incoming.name, incoming.arguments, method=incoming.method, server=incoming.server)
        original = incoming.original
        return Call(original.tool, original.arguments, method=incoming.method, server=incoming.server)
