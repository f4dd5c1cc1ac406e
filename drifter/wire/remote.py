"""A Streamable HTTP server as a peer: the bridge that lets a stdio client use it."""

import asyncio
import contextlib
import threading
from collections.abc import AsyncIterator, Coroutine, Mapping
from typing import Any

import httpx2

from drifter.base.errors import UsageError
from drifter.base.values import Json, part
from drifter.wire import message as rpc
from drifter.wire.framing import Body, Events
from drifter.wire.headers import PROTOCOL, SESSION, Mirror
from drifter.wire.login import browser_login
from drifter.wire.peer import Emit
from drifter.wire.reverse import http_client, same_origin

DRAIN_SECONDS = 30
_RESUMPTIONS = 3  # in a row that bring nothing new


class Remote:
    def __init__(self, url: str, headers: Mapping[str, str], emit: Emit, oauth: Mapping[str, str] = {}) -> None:
        self._url, self._emit, self._oauth = httpx2.URL(url), emit, oauth
        self._headers = {name.lower(): value for name, value in headers.items()}
        self._client, self._mirror = http_client(), Mirror()
        self._auth: httpx2.Auth | None = None
        self._session: dict[str, str] = {}
        self._hello: Json | None = None
        self._renewing = asyncio.Lock()
        self._calls: dict[str, tuple[Json, asyncio.Task[None]]] = {}
        self._notices: asyncio.Task[None] | None = None
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(self._run(),), daemon=True)
        self._thread.start()

    def send(self, message: bytes) -> None:
        self._loop.call_soon_threadsafe(self._outbox.put_nowait, message)

    def close(self) -> None:
        self.send(b"")
        self._thread.join()
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()

    async def _run(self) -> None:
        async with self._client:
            while data := await self._outbox.get():
                try:
                    messages = rpc.parse(data)
                except ValueError:
                    self._emit(rpc.unreadable())
                    continue
                for message in messages:
                    await self._dispatch(message, data if len(messages) == 1 else rpc.encode(message))
            await self._finish()
        await self._end_session()

    async def _dispatch(self, message: Json, data: bytes) -> None:
        """Requests run side by side. The handshake and notifications keep their place in line."""
        method = message.get("method")
        if method == "initialize":
            self._hello, self._session = message, {}
        elif rpc.is_request(message):
            key, task = rpc.id_key(message["id"]), asyncio.create_task(self._forward(message, data))
            self._calls[key] = message, task
            task.add_done_callback(lambda _: self._calls.get(key, (None, None))[1] is task and self._calls.pop(key))
            return
        elif method == "notifications/cancelled" and not self._session:
            if call := self._calls.get(rpc.id_key(part(message, "params").get("requestId"))):
                call[1].cancel()  # in the modern era, closing the response is the cancellation
            return
        await self._forward(message, data)
        if method == "notifications/initialized":
            self._listen()

    async def _finish(self) -> None:
        busy = [task for message, task in self._calls.values() if message["method"] != "subscriptions/listen"]
        if busy:
            await asyncio.wait(busy, timeout=DRAIN_SECONDS)
        rest = [task for _, task in self._calls.values()] + ([self._notices] if self._notices else [])
        for task in rest:
            task.cancel()
        await asyncio.gather(*rest, return_exceptions=True)

    async def _end_session(self) -> None:
        """On a new connection, once every stream is closed: there is time for only one try."""
        if SESSION in self._session:
            self._client = http_client()
            with contextlib.suppress(httpx2.HTTPError, TimeoutError):
                async with self._client, asyncio.timeout(2), self._open("DELETE", self._session):
                    pass

    async def _forward(self, message: Json, data: bytes) -> None:
        """Whatever goes wrong, a request gets an answer."""
        try:
            answer = await self._post(message, data)
        except UsageError as error:
            answer = rpc.failure(message, rpc.UNREACHABLE, str(error))
        except Exception as error:
            answer = rpc.failure(message, rpc.UNREACHABLE, f"The server cannot be reached: {type(error).__name__}")
        if answer and rpc.is_request(message):
            self._emit(answer if isinstance(answer, bytes) else rpc.encode(answer))

    async def _post(self, message: Json, data: bytes, *, renewed: bool = False) -> bytes | Json:
        modern, session = rpc.is_modern(message), self._session
        if modern and not self._mirror.knows(message):
            await self._ask(rpc.request("drifter-tools", "tools/list", {"_meta": rpc.meta(message)}))
        events = Events()
        async with self._open("POST", self._mirror.headers(message) if modern else session, data) as response:
            expired = response.status_code == 404 and SESSION in session and not modern and not renewed
            answer = None if expired else await self._read(response, message, events)
        if expired:
            await self._renew(session)
            return await self._post(message, data, renewed=True)
        fruitless = 0
        while answer is None and (last := events.last_id) and not modern and fruitless < _RESUMPTIONS:
            await asyncio.sleep(events.retry_seconds)
            async with self._open("GET", self._session | {"last-event-id": last}) as resumed:
                answer = await self._read(resumed, message, events := events.continued())
            fruitless = fruitless + 1 if events.last_id == last else 0
        status = f"HTTP {response.status_code} {response.reason_phrase}"
        return answer or rpc.failure(message, rpc.UNREACHABLE, f"The server sent no reply ({status})")

    def _ask(self, message: Json) -> Coroutine[Any, Any, bytes | Json]:
        """Send a message of the bridge's own, whose reply the client never sees."""
        return self._post(message, rpc.encode(message), renewed=True)

    async def _renew(self, expired: dict[str, str]) -> None:
        async with self._renewing:
            if self._session is expired and self._hello:
                self._session = {}
                await self._ask(self._hello)
                await self._ask(rpc.request(None, "notifications/initialized"))
                self._listen()

    async def _read(self, response: httpx2.Response, asked: Json, events: Events) -> bytes | Json | None:
        """Pass on all that the response holds but the reply to `asked`, which is returned."""
        async for data in _frames(response, events):
            try:
                message = rpc.parse(data)[0]
            except ValueError:
                continue
            if "method" in message:
                self._emit(rpc.one_line(data))
            elif isinstance(message.get("error"), str):  # not JSON-RPC, but it says why
                return rpc.failure(asked, rpc.UNREACHABLE, f"HTTP {response.status_code}: {message['error']}")
            elif message.get("id") not in (None, asked.get("id")) and response.is_success:
                self._emit(rpc.one_line(data))
            elif "result" in message or isinstance(part(message, "error").get("code"), int):
                self._mirror.learn(message)
                if asked.get("method") == "initialize" and "result" in message:
                    issued = {SESSION: response.headers[SESSION]} if SESSION in response.headers else {}
                    self._session = issued | {PROTOCOL: str(part(message, "result").get("protocolVersion"))}
                return rpc.one_line(data) if message.get("id") == asked.get("id") else message | {"id": asked.get("id")}
        return None

    def _listen(self) -> None:
        if self._notices:
            self._notices.cancel()
        self._notices = asyncio.create_task(self._follow_notices())

    async def _follow_notices(self) -> None:
        events = Events()
        with contextlib.suppress(httpx2.HTTPError):
            while True:
                resume = {"last-event-id": events.last_id} if events.last_id else {}
                async with self._open("GET", self._session | resume) as response:
                    if not _streams(response):
                        return
                    await self._read(response, {}, events := events.continued())
                await asyncio.sleep(events.retry_seconds)

    @contextlib.asynccontextmanager
    async def _open(self, verb: str, more: dict[str, str], data: bytes = b"") -> AsyncIterator[httpx2.Response]:
        usual = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
        headers = usual | self._headers | more
        for _ in range(4):
            outgoing = self._client.build_request(verb, self._url, headers=headers, content=data or None)
            auth = self._auth
            response = await self._client.send(outgoing, stream=True, auth=auth or httpx2.USE_CLIENT_DEFAULT)
            moved = response.next_request if response.status_code in (307, 308) else None
            if moved and same_origin(moved.url, self._url):
                self._url = moved.url
            elif response.status_code == 401 and not auth and "authorization" not in headers and verb == "POST":
                self._auth = self._auth or browser_login(str(self._url), self._oauth)
            else:
                break
            await response.aclose()
        async with contextlib.aclosing(response):
            yield response


def _streams(response: httpx2.Response) -> bool:
    return bool(response.headers.get("content-type", "").lower().startswith("text/event-stream"))


async def _frames(response: httpx2.Response, events: Events) -> AsyncIterator[bytes]:
    frames = events if _streams(response) else Body()
    with contextlib.suppress(httpx2.ReadError, httpx2.RemoteProtocolError):  # a broken stream can be resumed
        async for chunk in response.aiter_bytes():
            if chunk:
                for data in frames.feed(chunk):
                    yield data
        for data in frames.feed(b""):
            yield data
