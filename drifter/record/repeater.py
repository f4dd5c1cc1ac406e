"""Sending an agent's reads again after its writes, since the next agent may well check its work."""

import contextlib
import copy
import queue
import secrets

from drifter.base.values import Json, part
from drifter.wire import message as rpc
from drifter.wire.peer import Connect, Emit

PATIENCE_SECONDS = 30


class Repeater:
    """A peer that can send requests of Drifter's own, whose replies neither the client nor the corpus sees."""

    def __init__(self, connect: Connect, emit: Emit) -> None:
        self._emit, self._prefix = emit, f"drifter-{secrets.token_hex(6)}-"
        self._replies: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._is_usable = True
        self._peer = connect(self._received)

    def send(self, message: bytes) -> None:
        self._peer.send(message)

    def close(self) -> None:
        self._is_usable = False
        self._peer.close()

    def repeat(self, request: Json) -> Json | None:
        """The result, if the server gave a plain one."""
        if not self._is_usable:
            return None
        again = copy.deepcopy(request) | {"id": self._prefix + secrets.token_hex(4)}
        rpc.meta(again).pop("progressToken", None)
        self._peer.send(rpc.encode(again))
        try:
            result = part(self._replies.get(timeout=PATIENCE_SECONDS), "result")
        except queue.Empty:
            self._is_usable = False
            return None
        is_plain = result.get("resultType", "complete") == "complete" and "task" not in result
        return rpc.without_era(result) if result and is_plain else None

    def _received(self, data: bytes) -> None:
        if not data:
            self._is_usable = False
            self._replies.put({})
        elif self._prefix.encode() in data:
            with contextlib.suppress(ValueError):
                self._replies.put(rpc.parse(data)[0])
                return
        self._emit(data)
