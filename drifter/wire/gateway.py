"""Offers a peer over Streamable HTTP, in both eras."""

import asyncio
import contextlib
import secrets
import time
from collections import deque

from msgspec import Struct, field

from drifter.base.errors import UsageError
from drifter.base.values import Json, part
from drifter.wire import message as rpc
from drifter.wire.headers import PROTOCOL, SESSION, Mirror
from drifter.wire.listener import HttpRequest
from drifter.wire.peer import Connect

IDLE_SECONDS = 1800
HEARTBEAT_SECONDS = 20  # clients give up on a response that has sent nothing for a minute
_HEARTBEAT = b": working\n\n"
_EVENT_STREAM = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
_MODERN_STATUS = {rpc.UNKNOWN_METHOD: 404, rpc.MISSING_CAPABILITY: 400, rpc.UNSUPPORTED_VERSION: 400}


class _Waiter(Struct):
    """An open response. On a shared peer, an id or progress token that another client is using is swapped."""

    inbox: asyncio.Queue[Json] = field(default_factory=asyncio.Queue)
    ids: dict[str, object] = {}
    tokens: dict[str, object] = {}
    listens: bool = False


class _Link:
    """One peer, and the responses that wait on it."""

    def __init__(self, connect: Connect, mirror: Mirror) -> None:
        self.waiters: list[_Waiter] = []
        self.stream: _Waiter | None = None
        self.held: deque[Json] = deque(maxlen=100)  # the server's requests, while no response is open to carry them
        self.gone = False
        self.used = time.monotonic()
        self._mirror, self._loop = mirror, asyncio.get_running_loop()
        self.peer = connect(self._emit)

    def _emit(self, data: bytes) -> None:
        with contextlib.suppress(ValueError, RuntimeError):  # a banner, or a listener that has shut down
            self._loop.call_soon_threadsafe(self._deliver, rpc.parse(data) if data else [])

    def _deliver(self, messages: list[Json]) -> None:
        if not messages:
            self.gone = True
            for waiter in self.waiters:
                for original in waiter.ids.values():
                    waiter.inbox.put_nowait(rpc.failure({"id": original}, rpc.UNREACHABLE, "The server exited"))
        for message in messages:
            if addressee := self._route(message):
                addressee.inbox.put_nowait(message)
            elif rpc.is_request(message):
                self.held.append(message)

    def release(self, waiter: _Waiter) -> None:
        """A server asks for the client's roots right after the handshake, before the client has opened a stream."""
        while self.held:
            waiter.inbox.put_nowait(self.held.popleft())

    def _route(self, message: Json) -> _Waiter | None:
        params, meta = part(message, "params"), rpc.meta(message)
        if "method" not in message:
            self._mirror.learn(message)
            return self._owner(message, "id")
        if rpc.SUBSCRIPTION in meta:
            return self._owner(meta, rpc.SUBSCRIPTION)
        if message["method"] == "notifications/progress":
            return self._owner(params, "progressToken")
        busy = next((waiter for waiter in reversed(self.waiters) if waiter.ids and not waiter.listens), None)
        unasked = str(message["method"]).endswith(("list_changed", "updated"))
        return (self.stream or busy) if unasked else (busy or self.stream)

    def _owner(self, holder: Json, key: str) -> _Waiter | None:
        for waiter in self.waiters:
            table = waiter.tokens if key == "progressToken" else waiter.ids
            if (found := rpc.id_key(holder.get(key))) in table:
                holder[key] = table.pop(found) if key == "id" else table[found]
                return waiter
        return None

    def claim(self, message: Json, waiter: _Waiter) -> None:
        for holder, key, table in ((message, "id", waiter.ids), (rpc.meta(message), "progressToken", waiter.tokens)):
            if key in holder:
                original = holder[key]
                if any(rpc.id_key(original) in (other.ids if key == "id" else other.tokens) for other in self.waiters):
                    holder[key] = f"drifter-{secrets.token_hex(6)}"
                table[rpc.id_key(holder[key])] = original

    async def send(self, message: Json) -> None:
        self.used = time.monotonic()
        await asyncio.to_thread(self.peer.send, rpc.encode(message))


class Gateway:
    """Each legacy session gets a peer of its own. Requests without a session share one for each era."""

    def __init__(self, connect: Connect) -> None:
        self._connect, self._mirror = connect, Mirror()
        self._links: dict[str | bool, _Link] = {}

    def close(self) -> None:
        while self._links:
            self._links.popitem()[1].peer.close()

    async def __call__(self, request: HttpRequest) -> None:
        session = request.headers.get(SESSION)
        if session and (session not in self._links or self._links[session].gone):
            await request.refuse(404, "The session has ended")
        elif request.method == "POST":
            await self._post(request, session)
        elif request.method == "DELETE" and session:
            await self._end(session)
            await request.respond(200)
        elif request.method == "GET" and session:
            await self._listen(request, self._links[session])
        else:
            await request.respond(405, headers=[(b"allow", b"POST")])

    async def _end(self, key: str | bool) -> None:
        if link := self._links.pop(key, None):
            await asyncio.to_thread(link.peer.close)

    async def _post(self, request: HttpRequest, session: str | None) -> None:
        try:
            messages = rpc.parse(request.body)
        except ValueError:
            return await request.refuse(400, "The body is not a JSON-RPC message", rpc.PARSE_ERROR)
        first = messages[0]
        modern = rpc.is_modern(first) or request.headers.get(PROTOCOL, "") >= rpc.MODERN
        if modern and rpc.is_request(first) and (refusal := self._refusal(first, request)):
            return await request.respond(400, rpc.encode(refusal))
        opens = first.get("method") == "initialize" and not modern
        key: str | bool = secrets.token_urlsafe(18) if opens else session or modern
        try:
            link = await self._link(key)
        except UsageError as error:
            return await request.respond(502, rpc.encode(rpc.failure(first, rpc.UNREACHABLE, str(error))))
        headers = [(SESSION.encode(), str(key).encode())] if opens else []
        waiter = _Waiter(listens=first.get("method") == "subscriptions/listen")
        asked = [message for message in messages if rpc.is_request(message)]
        for message in asked:
            link.claim(message, waiter)
        if asked and session:
            link.release(waiter)
        link.waiters.append(waiter)
        try:
            for message in messages:
                await link.send(message)
            replies = await self._answer(request, waiter, len(asked), headers, modern)
        finally:
            link.waiters.remove(waiter)
            if modern and waiter.ids:
                await link.send(rpc.request(None, "notifications/cancelled", {"requestId": first["id"]}))
        if first.get("method") == "server/discover" and "error" in replies[0] and not link.waiters:
            await self._end(key)  # a legacy server, which the client is about to start again
        return None

    def _refusal(self, message: Json, request: HttpRequest) -> Json | None:
        if missing := [key for key in (rpc.VERSION, rpc.CAPABILITIES) if key not in rpc.meta(message)]:
            return rpc.failure(message, rpc.INVALID_PARAMS, f"_meta lacks {missing[0]}")
        if name := self._mirror.mismatch(message, request.headers):
            return rpc.failure(message, rpc.HEADER_MISMATCH, f"The {name} header does not match the body")
        return None

    async def _link(self, key: str | bool) -> _Link:
        if key not in self._links or self._links[key].gone:
            cutoff = time.monotonic() - IDLE_SECONDS
            for name, link in list(self._links.items()):
                if link.gone or (link.used < cutoff and not link.waiters and not link.stream):
                    await self._end(name)
        if key not in self._links:
            self._links[key] = _Link(self._connect, self._mirror)
        return self._links[key]

    async def _answer(
        self, request: HttpRequest, waiter: _Waiter, wanted: int, headers: list[tuple[bytes, bytes]], modern: bool
    ) -> list[Json]:
        """JSON if the replies are all there is to say, since clients cap the size of an event; else a stream."""
        replies: list[Json] = []
        streaming = False
        while len(replies) < wanted:
            message = await _next(waiter.inbox)
            is_a_reply = message is not None and "method" not in message
            if not (is_a_reply or streaming):
                streaming = True
                await request.start(200, headers + _EVENT_STREAM)
                await request.write(b"".join(map(_event, replies)))
            if message is not None and is_a_reply:
                replies.append(message)
            if streaming:
                await request.write(_HEARTBEAT if message is None else _event(message))
        if streaming:
            await request.write(b"", last=True)
        elif not replies:
            await request.respond(202)
        else:
            status = _MODERN_STATUS.get(part(replies[0], "error").get("code", 0), 200) if modern else 200
            await request.respond(status, rpc.encode(replies if rpc.is_batch(request.body) else replies[0]), headers)
        return replies

    async def _listen(self, request: HttpRequest, link: _Link) -> None:
        link.stream = waiter = _Waiter()
        link.release(waiter)
        try:
            await request.start(200, _EVENT_STREAM)
            await request.write(b": open\n\n")
            while True:
                await request.write(_event(await waiter.inbox.get()))
        finally:
            if link.stream is waiter:
                link.stream = None


async def _next(inbox: asyncio.Queue[Json]) -> Json | None:
    """None when it is time for a heartbeat."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(HEARTBEAT_SECONDS):
            return await inbox.get()
    return None


def _event(message: Json) -> bytes:
    return b"event: message\ndata: " + rpc.encode(message) + b"\n\n"
