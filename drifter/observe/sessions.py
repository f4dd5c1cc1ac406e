"""Sorts tapped bytes into sessions, and writes each one's calls to the corpus as shapes."""

import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jiter
import msgspec

from drifter.base.values import Json
from drifter.corpus.files import SessionFile
from drifter.corpus.shape import MAX_TEXT, Shaper, declared_names
from drifter.observe.transcriber import Transcriber
from drifter.trace.model import Call, Manifest
from drifter.wire import message as rpc
from drifter.wire.framing import Body, Events, Lines
from drifter.wire.tap import Exchange

IDLE_SECONDS = 600
MAX_SESSIONS = 200
_FRAMERS = {"lines": Lines, "body": Body, "events": Events}
_ENOUGH = 4 * MAX_TEXT


class _Reply(msgspec.Struct):
    id: Any
    result: dict[str, msgspec.Raw]


class _Session:
    def __init__(self, open_file: Callable[[], SessionFile], shaper: Callable[[], Shaper]) -> None:
        self.transcriber = Transcriber(self._write)
        self.active = 0.0
        self._open_file, self._shaper = open_file, shaper
        self._file: SessionFile | None = None
        self._written: Manifest | None = None
        self._declared: frozenset[str] = frozenset()

    def take(self, message: Json, from_client: bool, at: float, channel: Exchange | None) -> None:
        if from_client and message.get("method") not in (None, "ping"):
            if at - self.active > IDLE_SECONDS and not self.transcriber.busy:
                self.close()
            self.active = at
        (self.transcriber.from_client if from_client else self.transcriber.from_server)(message, at, channel)
        if self._file:
            self._write_manifest(self._file)

    def _write(self, call: Call) -> None:
        """The file starts with the first call, since clients often start a server only to probe it."""
        self._file = self._file or self._open_file()
        self._write_manifest(self._file)
        self._file.add(self._shaper().call(call, self._declared))
        self.active += call.ms / 1000 if not call.overlap else 0

    def _write_manifest(self, file: SessionFile) -> None:
        manifest = self.transcriber.manifest
        if manifest is not self._written and (manifest.tools or manifest.prompts):
            self._written, self._declared = manifest, declared_names(manifest)
            # Resource lists are left out, because their URIs and names are the user's data.
            kept = msgspec.to_builtins(msgspec.structs.replace(manifest, resources=[], templates=[]))
            file.add(msgspec.convert(self._shaper().scrubber.scrub_manifest(kept), Manifest))

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = self._written = None


class _Stream:
    def __init__(self, exchange: Exchange, from_client: bool) -> None:
        self.framer = _FRAMERS[exchange.framing[from_client]]()
        compression = exchange.compression[from_client].lower()
        self.readable = compression in ("", "identity", "gzip", "deflate")
        self._inflater = zlib.decompressobj(wbits=47) if compression in ("gzip", "deflate") else None

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        if not self._inflater or not chunk:
            yield from self.framer.feed(chunk)
            return
        while not self.framer.overflowed and (plain := self._inflater.decompress(chunk, 1 << 20)):
            yield from self.framer.feed(plain)
            chunk = self._inflater.unconsumed_tail


class Sessions:
    def __init__(self, folder: Path, server: str, shaper: Callable[[], Shaper], warn: Callable[[str], None]) -> None:
        self._folder, self._server, self._shaper, self._warn = folder, server, shaper, warn
        self._streams: dict[tuple[Exchange, bool], _Stream] = {}
        self._sessions: dict[str, _Session] = {}
        self._keys: dict[Exchange, str] = {}

    def frames(self, exchange: Exchange, from_client: bool, chunk: bytes) -> list[bytes]:
        side = exchange, from_client
        stream = self._streams.get(side) or self._streams.setdefault(side, _Stream(exchange, from_client))
        if not chunk:
            del self._streams[side]
        if not stream.readable:
            self._warn("its compression is neither gzip nor deflate")
            return []
        found = [data for data in stream.feed(chunk) if data and not data.isspace()]
        if stream.framer.overflowed:
            self._warn("it is larger than 256 MB")
        return found

    def take(self, exchange: Exchange, from_client: bool, data: bytes, at: float) -> None:
        channel = exchange if exchange.session is None else None
        known = self._sessions.get(self._keys.get(exchange, ""))
        start = len(data) > _ENOUGH and known and not from_client and _start_of_reply(data, known.transcriber, channel)
        messages = [start] if start else rpc.parse(data)
        for message in messages:
            when = exchange.started if from_client and exchange.started else at
            self._session(exchange, message, at).take(message, from_client, when, channel)
            if exchange.failed and from_client and rpc.is_request(message):
                self._session(exchange, message, at).take({"id": message["id"], "error": {}}, False, at, channel)

    def _session(self, exchange: Exchange, message: Json, at: float) -> _Session:
        key = self._keys.get(exchange) or self._keys.setdefault(exchange, exchange.session or _client_of(message))
        if key not in self._sessions:
            if len(self._sessions) >= MAX_SESSIONS:
                self._end(min(self._sessions, key=lambda name: self._sessions[name].active), at)
            self._sessions[key] = _Session(
                lambda: SessionFile(self._folder, self._server, self._shaper().key.id, exchange.boundary), self._shaper
            )
        return self._sessions[key]

    def ended(self, exchange: Exchange, at: float) -> None:
        key = self._keys.pop(exchange, exchange.session or "")
        if exchange.last:
            self._streams.pop((exchange, True), None)
            self._end(key, at)
        elif exchange.session is None and key in self._sessions:
            self._sessions[key].transcriber.end(at, exchange)

    def _end(self, key: str, at: float) -> None:
        if session := self._sessions.pop(key, None):
            session.transcriber.end(at)
            session.close()

    def close(self, at: float) -> None:
        for key in list(self._sessions):
            self._end(key, at)


def _client_of(message: Json) -> str:
    """Without a session, the client's name and the trace that a request belongs to are the best boundary."""
    meta = rpc.meta(message)
    return repr((meta.get(rpc.CLIENT_INFO), str(meta.get("traceparent", ""))[3:35]))


def _start_of_reply(data: bytes, transcriber: Transcriber, channel: Exchange | None) -> Json | None:
    """A large result with each member cut short. A shape takes only the first values, so the rest is skipped."""
    try:
        reply = msgspec.json.decode(data, type=_Reply)
        if not transcriber.awaits_contents(reply.id, channel):
            return None
        starts = {key: rpc.text_of(bytes(memoryview(raw)[:_ENOUGH])).encode() for key, raw in reply.result.items()}
        result = {key: jiter.from_json(text, partial_mode="trailing-strings") for key, text in starts.items()}
    except (ValueError, RecursionError):
        return None
    return {"id": reply.id, "result": result}
