"""The one interface of all that can answer a call. A source is opened for each run, and asked in its turn."""

from collections.abc import Callable

from msgspec import Struct

from drifter.base.values import Json
from drifter.mutate.patch import Original
from drifter.replay.miss import Miss
from drifter.replay.request import Request
from drifter.trace.model import Call

# Puts a server's question to the agent: takes the method and its params, and gives the reply if there is one.
type Ask = Callable[[str, Json], Json | None]


def cannot_ask(method: str, params: Json) -> None:
    return None


class Incoming(Struct):
    """One call of the agent, in each of the forms that a source may want."""

    name: str
    arguments: Json  # as the agent sent them
    original: Original  # as the recorded server would have received them
    request: Request  # the original, ready for matching
    ask: Ask = cannot_ask
    has_stand_ins: bool = False

    @property
    def server(self) -> str:
        return self.request.reader.server

    @property
    def method(self) -> str:
        return self.request.reader.method


class Reply(Struct):
    call: Call  # with the result, or the protocol error, that the agent is to get
    tier: str
    store: str
    is_upgraded: bool = False  # it comes from the new server, so the patch is not to be applied to it
    request: Request | None = None  # as the recordings spell it, where the agent spelt it otherwise


class Source:
    def has_taken_over(self, server: str) -> bool:
        """Whether its world has moved on from the recordings, so that no other source may answer any more."""
        return False

    def answer(self, incoming: Incoming) -> Reply | Miss | None:
        """None if the call is not for this source."""
        raise NotImplementedError

    def follow(self, incoming: Incoming, reply: Reply) -> None:
        """Take note of a call that another source answered."""
