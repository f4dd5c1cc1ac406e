"""An HTTP listener that web pages cannot reach, serving a handler for each path prefix."""

import asyncio
import ipaddress
import os
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Self
from urllib.parse import urlsplit

import uvicorn

from drifter.base.errors import UsageError
from drifter.base.text import say
from drifter.wire import message as rpc
from drifter.wire.framing import Body

type Headers = Iterable[tuple[bytes, bytes]]
JSON = (b"content-type", b"application/json")


class HttpRequest:
    def __init__(self, scope: dict[str, Any], send: Callable[[dict[str, Any]], Awaitable[None]]) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["raw_path"].decode("latin-1")
        self.query: bytes = scope["query_string"]
        self.raw_headers: list[tuple[bytes, bytes]] = scope["headers"]
        self.headers = {name.decode("latin-1"): value.decode("latin-1").strip() for name, value in self.raw_headers}
        self.body = b""
        self.finished = False
        self._send = send

    async def start(self, status: int, headers: Headers) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": list(headers)})

    async def write(self, chunk: bytes, *, last: bool = False) -> None:
        self.finished = last
        await self._send({"type": "http.response.body", "body": chunk, "more_body": not last})

    async def respond(self, status: int, body: bytes = b"", headers: Headers = ()) -> None:
        await self.start(status, [*headers, *([JSON] if body else []), (b"content-length", b"%d" % len(body))])
        await self.write(body, last=True)

    async def refuse(self, status: int, text: str, code: int = rpc.INVALID_REQUEST) -> None:
        await self.respond(status, rpc.encode(rpc.failure({}, code, text)))


type Handler = Callable[[HttpRequest], Awaitable[None]]


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _names_loopback(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname)
    except ValueError:
        return False


class Listener:
    """Runs on a thread of its own. A handler is cancelled when its client leaves."""

    def __init__(self, host: str = "127.0.0.1", port: int = 0) -> None:
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
            raise UsageError(f"Cannot listen on {host}:{port}: {reason}. Choose another with --listen.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._local = is_loopback(host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        self.routes: dict[str, Handler] = {}  # by the first step of the path; "" takes the rest
        config = uvicorn.Config(
            self._app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=600,
            timeout_graceful_shutdown=0,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = self._server.force_exit = True

    async def _app(self, scope: Any, receive: Any, send: Any) -> None:
        request = HttpRequest(scope, send)
        if "origin" in request.headers and not _names_loopback(request.headers["origin"]):
            return await request.refuse(403, "Requests from web pages are not allowed")
        if self._local and not _names_loopback("//" + request.headers.get("host", "")):
            return await request.refuse(421, "The Host header must name this machine")
        handler = self.routes.get(request.path[1:].partition("/")[0]) or self.routes.get("")
        if handler is None:
            return await request.refuse(404, "Nothing is served at this path")
        body, event = Body(), {"more_body": True, "type": ""}
        while event.get("more_body") and not body.overflowed:
            if chunk := (event := await receive()).get("body"):
                body.feed(chunk)
        if body.overflowed:
            return await request.refuse(413, "The request is larger than 256 MB")
        if event["type"] != "http.disconnect":
            request.body = b"".join(body.feed(b""))
            await _while_connected(handler, request, receive)
        return None


async def _while_connected(handler: Handler, request: HttpRequest, receive: Callable[[], Awaitable[object]]) -> None:
    working, leaving = asyncio.ensure_future(handler(request)), asyncio.ensure_future(receive())
    leaving.add_done_callback(lambda _: request.finished or working.cancel())
    await asyncio.wait([working])
    leaving.cancel()
    if not working.cancelled():
        working.result()


def listen(address: tuple[str, int], handler: Handler) -> None:
    """Serve one handler until the process is interrupted."""
    listener = Listener(*address)
    listener.routes[""] = handler
    with listener:
        say(f"listening on {listener.url}/mcp" + ("" if is_loopback(address[0]) else ", open to other machines"))
        while True:
            time.sleep(3600)
