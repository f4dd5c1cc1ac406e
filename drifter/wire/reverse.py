"""A streaming reverse proxy for one Streamable HTTP server."""

import time
from collections.abc import Mapping

import httpx2

from drifter.wire import message as rpc
from drifter.wire.headers import SESSION
from drifter.wire.listener import Headers, HttpRequest
from drifter.wire.tap import Exchange, Tap

_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"),
    *(b"te", b"trailer", b"transfer-encoding", b"upgrade", b"host", b"expect"),
}


def http_client() -> httpx2.AsyncClient:
    """A stream may be silent for hours, and any number may be open."""
    return httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=30), limits=httpx2.Limits(max_connections=None))


def same_origin(first: httpx2.URL, second: httpx2.URL) -> bool:
    return (first.scheme, first.host, first.port) == (second.scheme, second.host, second.port)


def _end_to_end(headers: Headers) -> list[tuple[bytes, bytes]]:
    lowered = [(name.lower(), value) for name, value in headers]
    named = {word.strip() for name, value in lowered if name == b"connection" for word in value.lower().split(b",")}
    return [(name, value) for name, value in lowered if name not in _HOP_BY_HOP | named]


class ReverseProxy:
    def __init__(self, url: str, headers: Mapping[str, str], tap: Tap) -> None:
        self._url, self._tap = httpx2.URL(url), tap
        self._added = {name.lower().encode(): value.encode() for name, value in headers.items()}
        self._client = http_client()

    async def __call__(self, request: HttpRequest) -> None:
        started = time.monotonic()
        headers = [pair for pair in _end_to_end(request.raw_headers) if pair[0] not in self._added]
        # Made by hand, since the client would add its own default headers and cookies.
        outgoing = httpx2.Request(
            request.method, self._target(request), headers=[*headers, *self._added.items()], content=request.body
        )
        response = None
        try:
            response = await self._client.send(outgoing, stream=True)
        except httpx2.HTTPError as error:
            return await request.refuse(502, f"The server cannot be reached ({type(error).__name__})", rpc.UNREACHABLE)
        finally:
            exchange = self._begin(request, response, started)
        try:
            await request.start(response.status_code, self._headers_back(request, response))
            await request.write(b"")
            is_message = (
                response.headers.get("content-type", "").lower().startswith(("application/json", "text/event-stream"))
            )
            async for chunk in response.aiter_raw():
                if chunk and is_message:
                    self._tap(exchange, False, chunk)
                await request.write(chunk)
            await request.write(b"", last=True)
        finally:
            self._tap(exchange, False, b"")
            await response.aclose()
        return None

    def _target(self, request: HttpRequest) -> httpx2.URL:
        """`/mcp` and `/` stand for the configured URL. Any other path is the same path on its host."""
        if request.path in ("/", "/mcp", self._url.path):
            query = b"&".join(filter(None, [self._url.query, request.query]))
            return self._url.copy_with(query=query or None)
        return self._url.copy_with(raw_path=request.path.encode("latin-1") + (request.query and b"?" + request.query))

    def _begin(self, request: HttpRequest, response: httpx2.Response | None, started: float) -> Exchange:
        """Tap the request only now, because the response to `initialize` is what names its session."""
        headers = httpx2.Headers() if response is None else response.headers
        session = request.headers.get(SESSION) or headers.get(SESSION)
        last = request.method == "DELETE" or (response is not None and response.status_code == 404)
        exchange = Exchange(session, "session" if session else "client", last=last and bool(session), started=started)
        exchange.failed = response is None or response.is_error
        streams = headers.get("content-type", "").lower().startswith("text/event-stream")
        exchange.framing = {True: "body", False: "events" if streams else "body"}
        exchange.compression[True] = request.headers.get("content-encoding", "")
        exchange.compression[False] = headers.get("content-encoding", "")
        is_sent_again = response is not None and response.has_redirect_location
        if request.body and not is_sent_again:
            self._tap(exchange, True, request.body)
        self._tap(exchange, True, b"")
        if response is None:
            self._tap(exchange, False, b"")
        return exchange

    def _headers_back(self, request: HttpRequest, response: httpx2.Response) -> Headers:
        """A redirect within the server must lead back through the proxy."""
        for name, value in _end_to_end(response.headers.raw):
            if name == b"location" and same_origin(target := response.url.join(value.decode("latin-1")), self._url):
                if target.path.rstrip("/") == self._url.path.rstrip("/"):
                    self._url = self._url.copy_with(path=target.path)
                yield name, b"http://" + request.headers["host"].encode("latin-1") + target.raw_path
            else:
                yield name, value
