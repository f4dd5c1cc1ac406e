"""Recording with contents, behind a gate that lets only permitted calls reach the server."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from drifter.base.values import Json, part
from drifter.corpus.shape import canonical
from drifter.observe.transcriber import Transcriber
from drifter.record.repeater import Repeater
from drifter.trace.model import CALL, Call, Manifest, call_of, text_result
from drifter.wire import message as rpc
from drifter.wire.peer import Connect, Emit, Tapped
from drifter.wire.tap import Tap

MOST_REPEATED_AT_ONCE = 12
MOST_REPEATED = 120
_BLOCKED = "This call was not sent: it may change something, and this recording does not allow that."

# Takes a call and its tool's definition, if the server lists it.
type Test = Callable[[Call, Json | None], bool]


class Tests(NamedTuple):
    permits: Test
    writes: Test
    may_repeat: Test  # whether it is sure to be a read, and so can be sent again unasked


class _Read(NamedTuple):
    gate: "_Gate"
    message: Json
    call: Call


class Capture:
    """All that one run of an agent says to its servers."""

    def __init__(self, manifests: dict[str, Manifest], tests: Tests) -> None:
        self.manifests, self.tests = dict(manifests), tests
        self.calls: list[Call] = []
        self.lock = threading.Lock()
        self.gates: list[_Gate] = []
        self._reads: dict[str, _Read] = {}
        self._answers: dict[str, Json | None] = {}  # of the reads since the last write
        self._polls: set[str] = set()
        self._has_written = False
        self._repeating = threading.Lock()

    def around(self, server: str, connect: Connect, tap: Tap) -> Connect:
        return lambda emit: _Gate(self, server, connect, tap, emit)

    def keep(self, call: Call, tool: Json | None) -> None:
        self.calls.append(call)
        key = _key(call)
        if call.method == CALL and call.outcome != "blocked" and self.tests.writes(call, tool):
            self._has_written = True
            self._answers.clear()
        elif call.questions or self._answers.setdefault(key, call.result) != call.result:
            self._polls.add(key)  # asking again would use up one of its answers, or trouble the user

    def remember(self, read: _Read) -> None:
        self._reads.pop(_key(read.call), None)
        self._reads[_key(read.call)] = read

    def repeat_reads(self) -> None:
        """Before a write and at the end: the latest of the earlier reads that were not made since the last write."""
        with self._repeating:
            with self.lock:
                room = min(MOST_REPEATED_AT_ONCE, MOST_REPEATED - sum(call.repeated for call in self.calls))
                if not self._has_written or room <= 0 or any(gate.is_busy for gate in self.gates):
                    return
                due = [key for key in self._reads if key not in self._answers and key not in self._polls]
            for key in due[-room:]:
                read = self._reads[key]
                result = self._answers[key] = read.gate.repeater.repeat(read.message)
                # An error may be Drifter's doing, such as a rate limit, and is better missed than replayed.
                if result and not result.get("isError"):
                    with self.lock:
                        self.calls.append(replace(read.call, result=result, repeated=True))

    def relist(self, server: str, manifest: Manifest) -> None:
        """Tools that appear in mid-session were switched on by the call before. Those that go stay known."""
        before = self.manifests[server].by_name()
        calls = [call for call in self.calls if call.server == server and not call.repeated]
        if calls:
            calls[-1].enables = [*calls[-1].enables, *(name for name in manifest.by_name() if name not in before)]
            manifest = replace(manifest, tools=list((before | manifest.by_name()).values()))
        self.manifests[server] = manifest


def _key(call: Call) -> str:
    return canonical([call.server, call.name, call.arguments])


class _Gate:
    def __init__(self, capture: Capture, server: str, connect: Connect, tap: Tap, emit: Emit) -> None:
        self._capture, self._server, self._emit = capture, server, emit
        self._transcriber = Transcriber(self._keep)
        self._transcriber.manifest = capture.manifests[server]

        def beneath_the_tap(emit: Emit) -> Repeater:
            self.repeater = Repeater(connect, emit)
            return self.repeater

        self._peer = Tapped(beneath_the_tap, tap, "run", self._received)
        capture.gates.append(self)

    @property
    def is_busy(self) -> bool:
        return self._transcriber.busy

    def _tool(self, call: Call) -> Json | None:
        return self._transcriber.manifest.by_name().get(call.name)

    def _keep(self, call: Call) -> None:
        self._capture.keep(replace(call, server=self._server, ms=0.0), self._tool(call))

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
        tool, tests = self._tool(call), self._capture.tests
        if not tests.permits(call, tool):
            self._refuse(message, call, tool)
            return False
        if tests.writes(call, tool):
            self._capture.repeat_reads()
        elif tests.may_repeat(call, tool):
            with self._capture.lock:
                self._capture.remember(_Read(self, message, call))
        return True

    def _refuse(self, message: Json, call: Call, tool: Json | None) -> None:
        if tool is None:
            self._emit(rpc.encode(rpc.failure(message, rpc.INVALID_PARAMS, f"Unknown tool: {call.name}")))
            return
        with self._capture.lock:
            self._keep(replace(call, outcome="blocked"))
        result = text_result(_BLOCKED, error=True)
        if rpc.is_modern(message):
            result = rpc.for_modern(CALL, result, self._transcriber.manifest.info)
        self._emit(rpc.encode(rpc.reply(message, result)))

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
                self._capture.relist(self._server, self._transcriber.manifest)
        self._emit(data)

    def close(self) -> None:
        self._capture.repeat_reads()
        self._peer.close()
        with self._capture.lock:
            self._transcriber.end(time.monotonic())
