"""Sending calls to real servers, as if they were the ones that were recorded.

A server makes up new ids each time. Where its reply to a write differs from the recorded one only in ids, each new id
is given its recorded name from then on, in both directions, so that whoever makes the calls sees one set.
"""

import contextlib
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from drifter.base.values import Json, part
from drifter.replay.noise import without_noise
from drifter.replay.source import Ask, cannot_ask
from drifter.trace import ids
from drifter.trace.model import READ_RESOURCE, Call, Manifest, Question
from drifter.wire import message as rpc
from drifter.wire.client import Client
from drifter.wire.peer import Connect


class LiveSession(contextlib.ExitStack):
    """One connection to each server, opened at its first call."""

    def __init__(self, connect: Callable[[str], Connect], manifests: Mapping[str, Manifest], timeout: float) -> None:
        super().__init__()
        self._connect, self._manifests, self._timeout = connect, manifests, timeout
        self._clients: dict[str, Client] = {}
        self._recorded_names: dict[str, str] = {}  # for the ids that these servers made

    def client(self, server: str) -> Client:
        if server not in self._clients:
            capabilities = self._manifests.get(server, Manifest()).capabilities
            client = Client(self._connect(server), server, self._timeout, capabilities)
            self._clients[server] = self.enter_context(client)
        return self._clients[server]

    def send(self, call: Call, ask: Ask = cannot_ask) -> Call:
        """The call with what came of it. Raises UsageError if the server cannot be reached."""
        live_names = {recorded: live for live, recorded in self._recorded_names.items()}
        arguments = ids.renamed(call.arguments, live_names)
        params = arguments if call.method == READ_RESOURCE else {"name": call.name, "arguments": arguments}
        questions: list[Question] = []

        def relay(method: str, asked: Json) -> Json | None:
            reply = ask(method, ids.renamed(asked, self._recorded_names))
            questions.append(Question(method, rpc.without_meta(asked), reply or {}))
            return reply

        reply = self.client(call.server).ask(call.method, params, relay)
        sent = Call(call.name, call.arguments, method=call.method, server=call.server, questions=questions)
        sent.confirmed = any(question.reply.get("action") == "accept" for question in questions)
        if "error" in reply:
            sent.outcome, sent.result = "fault", part(reply, "error")
        else:
            sent.result = rpc.without_era(part(reply, "result"))
            sent.outcome = "error" if sent.result.get("isError") is True else "ok"
        return replace(sent, result=ids.renamed(sent.result, self._recorded_names))

    def send_again(self, recorded: Call, *, writes: bool) -> Call:
        """With the replies that the server's questions got before."""
        replies = iter([question.reply for question in recorded.questions])
        sent = self.send(recorded, lambda method, params: next(replies, None))
        if not writes:
            return sent
        names = ids.minted(without_noise(recorded.result, None), without_noise(sent.result, None))
        self._recorded_names |= names
        return replace(sent, result=ids.renamed(sent.result, names))
