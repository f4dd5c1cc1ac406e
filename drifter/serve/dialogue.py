"""A call in the middle of which the server asks the client something, in either era.

In the older one the server sends a request of its own and waits. In the newer it replies `input_required`, and the
client repeats the call with its answer. Either way the call is worked on in another thread, which `ask` blocks.
"""

import queue
import secrets
from collections.abc import Callable

from drifter.base.values import Json, part
from drifter.wire import message as rpc

PATIENCE_SECONDS = 120
_CAPABILITIES = {"elicitation/create": "elicitation", "sampling/createMessage": "sampling"}
_KEY = "question"


def can_be_asked(capabilities: Json) -> bool:
    return any(name in capabilities for name in _CAPABILITIES.values())


class Dialogue:
    def __init__(self, call: Json, capabilities: Json, send: Callable[[Json], None]) -> None:
        self.call = call  # the request that the final reply belongs to
        self._capabilities, self._send = capabilities, send
        self._token = ""
        self._inbox: queue.SimpleQueue[Json | None] = queue.SimpleQueue()

    def ask(self, method: str, params: Json) -> Json | None:
        if _CAPABILITIES.get(method) not in self._capabilities:
            return None
        self._token = f"drifter-{secrets.token_hex(8)}"
        if rpc.is_modern(self.call):
            wanted = {_KEY: {"method": method, "params": params}}
            result = {"resultType": "input_required", "inputRequests": wanted, "requestState": self._token}
            self._send(rpc.reply(self.call, result))
        else:
            self._send(rpc.request(self._token, method, params))
        try:
            reply = self._inbox.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            return None
        return None if reply is None else rpc.without_meta(reply)

    def takes(self, message: Json) -> bool:
        """Hands the message to `ask` if it is the answer."""
        if not self._token:
            return False
        if "method" not in message and message.get("id") == self._token:
            self._inbox.put(part(message, "result") or None)
            return True
        if part(message, "params").get("requestState") == self._token:
            self.call = message
            self._inbox.put(part(message, "params", "inputResponses", _KEY) or None)
            return True
        return False

    def abandon(self) -> None:
        self._capabilities = {}
        self._inbox.put(None)
