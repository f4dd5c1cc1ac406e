"""A small blocking client, for when Drifter itself has something to ask a live server."""

import contextlib
import itertools
import queue
import threading
from collections.abc import Callable
from typing import Self

from drifter import __version__
from drifter.base.errors import UsageError
from drifter.base.values import Json, part
from drifter.wire import message as rpc
from drifter.wire.peer import Connect

_INFO = {"name": "drifter", "version": __version__}
_MAX_PAGES = 1000
_MAX_ROUNDS = 10

# Takes the method and params of a server's question, and gives the reply if there is one.
type Respond = Callable[[str, Json], Json | None]


class NoReply(UsageError):
    """The server exited, or stayed silent."""

    def __init__(self, server: str, fate: str) -> None:
        super().__init__(f"Server `{server}` {fate}. Run its command by hand to see why.")
        self.fate = fate


class Client:
    def __init__(self, connect: Connect, name: str, timeout: float = 60, capabilities: Json = {}) -> None:
        self.name, self.timeout = name, timeout
        self._capabilities = capabilities
        self.hello: Json = {}
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._numbers = itertools.count(1)
        self._meta: Json = {}
        self._lock = threading.Lock()
        self._peer = connect(self._inbox.put)

    def __enter__(self) -> Self:
        try:
            self._open()
        except BaseException:
            self._peer.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._peer.close()

    def _open(self) -> None:
        """The handshake goes first, because some legacy servers exit when they are probed."""
        hello = {"protocolVersion": rpc.LEGACY[-1], "capabilities": self._capabilities, "clientInfo": _INFO}
        first = self.ask("initialize", hello)
        if "result" in first:
            self.hello = part(first, "result")
            self._peer.send(rpc.encode(rpc.request(None, "notifications/initialized")))
            return
        self._meta = {"_meta": {rpc.VERSION: rpc.MODERN, rpc.CAPABILITIES: self._capabilities, rpc.CLIENT_INFO: _INFO}}
        self.hello = part(self.ask("server/discover"), "result")
        if not self.hello:
            problem = part(first, "error").get("message")
            raise UsageError(f"Server `{self.name}` refused to connect ({problem}). Check its entry in drifter.yaml.")

    def ask(self, method: str, params: Json | None = None, respond: Respond = lambda *_: None) -> Json:
        """The whole reply, which holds `result` or `error`."""
        with self._lock:
            reply = self._exchange(method, params or {}, respond)
            for _ in range(_MAX_ROUNDS):
                result = part(reply, "result")
                if result.get("resultType") != "input_required":
                    break
                wanted = part(result, "inputRequests").items()
                answers = {key: self._answer(one, respond) or {"action": "cancel"} for key, one in wanted}
                state = {"requestState": result["requestState"]} if "requestState" in result else {}
                reply = self._exchange(method, (params or {}) | {"inputResponses": answers} | state, respond)
            return reply

    def _exchange(self, method: str, params: Json, respond: Respond) -> Json:
        number = next(self._numbers)
        self._peer.send(rpc.encode(rpc.request(number, method, params | self._meta)))
        while True:
            for message in self._receive(method):
                if rpc.is_request(message):
                    answer = self._answer(message, respond)
                    refusal = rpc.failure(message, rpc.UNKNOWN_METHOD, "Method not found")
                    self._peer.send(rpc.encode(refusal if answer is None else rpc.reply(message, answer)))
                elif "method" not in message and message.get("id") == number:
                    return message

    @staticmethod
    def _answer(question: Json, respond: Respond) -> Json | None:
        method = str(question.get("method"))
        if method == "ping":
            return {}
        if method == "roots/list":
            return {"roots": []}
        return respond(method, part(question, "params"))

    def _receive(self, method: str) -> list[Json]:
        try:
            data = self._inbox.get(timeout=self.timeout)
        except queue.Empty:
            raise NoReply(self.name, f"did not answer {method} in {self.timeout:g} s") from None
        if not data:
            self._inbox.put(data)
            raise NoReply(self.name, f"exited before it answered {method}")
        with contextlib.suppress(ValueError):
            return rpc.parse(data)
        return []

    def listing(self, method: str) -> list[Json]:
        """All pages of a list, or nothing if the server does not offer it."""
        if method != "tools/list" and method.partition("/")[0] not in part(self.hello, "capabilities"):
            return []
        items: list[Json] = []
        cursors: list[object] = []
        page: list[Json] = []
        while len(cursors) < _MAX_PAGES:
            reply = self.ask(method, {"cursor": cursors[-1]} if cursors else {})
            self._check_listing(method, reply)
            result = part(reply, "result")
            if (found := result.get(rpc.LISTS[method]) or []) == page:  # the cursor does not advance
                break
            page = found
            items += page
            if result.get("nextCursor") in (None, "", *cursors):
                break
            cursors.append(result["nextCursor"])
        return items

    def _check_listing(self, method: str, reply: Json) -> None:
        """A server that has tools and cannot list them is broken, and not one with no tools."""
        error = part(reply, "error")
        has_none = error.get("code") == rpc.UNKNOWN_METHOD and "tools" not in part(self.hello, "capabilities")
        if "error" in reply and method == "tools/list" and not has_none:
            raise UsageError(f"Server `{self.name}` failed to list its tools: {error.get('message')}. Mend the server.")
