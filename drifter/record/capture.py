"""Recording with contents, behind a gate that lets only permitted calls reach the server."""

import threading
import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from drifter.base.values import Json, part
from drifter.record.transcriber import Transcriber
from drifter.trace.model import CALL, Call, Manifest, Recording, call_of, text_result
from drifter.trace.normalise import Scrubber
from drifter.trace.shape import canonical
from drifter.wire import message as rpc
from drifter.wire.peer import Connect, Emit

# Takes the call and the tool's definition, if the server lists it.
Permit = Callable[[Call, Json | None], bool]
_BLOCKED = "This call was not sent: it may change something, and this recording does not allow that."


class Capture:
    """All that one run of an agent says to its servers."""

    def __init__(self, manifests: dict[str, Manifest], permit: Permit) -> None:
        self.manifests, self.permit = dict(manifests), permit
        self.calls: list[Call] = []
        self.lock = threading.Lock()

    def around(self, server: str, connect: Connect) -> Connect:
        return lambda emit: _Gate(self, server, connect, emit)

    def scrubbed(self, scrubber: Scrubber, *, complete: bool) -> tuple[Recording, dict[str, Manifest]]:
        contents = [[call.arguments, call.result] for call in self.calls]
        thorough = Scrubber(scrubber.root, scrubber.redactor.having_read(contents))
        calls = [
            replace(call, arguments=thorough.scrub(call.arguments), result=thorough.scrub(call.result), ms=0.0)
            for call in self.calls
        ]
        manifests = {
            server: msgspec.convert(scrubber.scrub_manifest(msgspec.to_builtins(manifest)), Manifest)
            for server, manifest in self.manifests.items()
        }
        return Recording(_without_lookalikes(self.calls, calls), complete=complete), manifests


def _without_lookalikes(raw: list[Call], scrubbed: list[Call]) -> list[Call]:
    """Requests that differ only in a secret look the same once it is gone. If their answers differ, none is kept."""
    names = [canonical([call.server, call.name, call.arguments]) for call in scrubbed]
    requests: dict[str, set[str]] = {}
    answers: dict[str, set[str]] = {}
    for name, before, after in zip(names, raw, scrubbed, strict=True):
        requests.setdefault(name, set()).add(canonical(before.arguments))
        answers.setdefault(name, set()).add(canonical(after.result))
    return [
        replace(call, outcome="unanswered", result=None) if len(requests[name]) > 1 < len(answers[name]) else call
        for name, call in zip(names, scrubbed, strict=True)
    ]


class _Gate:
    def __init__(self, capture: Capture, server: str, connect: Connect, emit: Emit) -> None:
        self._capture, self._server, self._emit = capture, server, emit
        self._transcriber = Transcriber(self._keep)
        self._transcriber.manifest = capture.manifests[server]
        self._peer = connect(self._received)

    def _keep(self, call: Call) -> None:
        self._capture.calls.append(replace(call, server=self._server))

    def send(self, message: bytes) -> None:
        """What cannot be read is not sent, since it could be a write."""
        try:
            messages = rpc.parse(message)
        except ValueError:
            self._emit(rpc.unreadable())
            return
        for one in messages:
            if one.get("method") != CALL or self._admits(one):
                with self._capture.lock:
                    self._transcriber.from_client(one, time.monotonic())
                self._peer.send(rpc.encode(one))

    def _admits(self, message: Json) -> bool:
        call = replace(call_of(CALL, part(message, "params")), server=self._server)
        tool = self._transcriber.manifest.by_name().get(call.name)
        if self._capture.permit(call, tool):
            return True
        if tool is None:
            self._emit(rpc.encode(rpc.failure(message, rpc.INVALID_PARAMS, f"Unknown tool: {call.name}")))
            return False
        self._keep(replace(call, outcome="blocked"))
        result = text_result(_BLOCKED, error=True)
        if rpc.is_modern(message):
            result = rpc.for_modern(CALL, result, self._transcriber.manifest.info)
        self._emit(rpc.encode(rpc.reply(message, result)))
        return False

    def _received(self, data: bytes) -> None:
        try:
            messages = rpc.parse(data)
        except ValueError:
            messages = []
        with self._capture.lock:
            before = self._transcriber.manifest
            for message in messages:
                self._transcriber.from_server(message, time.monotonic())
            if self._transcriber.manifest is not before:
                self._capture.manifests[self._server] = self._transcriber.manifest
        self._emit(data)

    def close(self) -> None:
        self._peer.close()
        with self._capture.lock:
            self._transcriber.end(time.monotonic())
