"""Replay as an MCP server of either era: a message in, its reply out."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from drifter.base.values import Json, part
from drifter.replay.replayer import Answer, Replayer
from drifter.replay.source import Ask, cannot_ask
from drifter.serve.dialogue import Dialogue, can_be_asked
from drifter.trace.model import CALL, GET_PROMPT, MANIFEST_FIELDS, READ_RESOURCE, call_of
from drifter.trace.run import Step
from drifter.wire import message as rpc
from drifter.wire.peer import Connect, Emit

if TYPE_CHECKING:
    from concurrent.futures import Executor

_CALLS = (CALL, READ_RESOURCE, GET_PROMPT)


class Stage:
    """One run's replay, shared by all the connections that its agent opens."""

    def __init__(
        self,
        replayer: Replayer,
        on_step: Callable[[Step], None],
        on_failure: Callable[[Exception], None],
        admit: Callable[[], bool] = lambda: True,
    ) -> None:
        """`on_failure` gets Drifter's own errors, which are not the agent's. `admit` is asked before each call."""
        self.replayer, self._on_step, self._on_failure, self._admit = replayer, on_step, on_failure, admit
        self._lock = threading.Lock()

    def close(self) -> None:
        """An agent that overran its time may still be calling, and what it does from now on must not count."""
        with self._lock:
            self._admit = lambda: False

    def connect(self, server: str) -> Connect:
        return lambda emit: _Connection(self, server, emit)

    def answer(self, server: str, method: str, params: Json, ask: Ask) -> Answer | None:
        call = call_of(method, params)
        with self._lock:
            if not self._admit():
                return None
            try:
                answer = self.replayer.call(server, call.name, call.arguments, method, ask)
            except RecursionError:
                raise
            except Exception as error:
                self._on_failure(error)
                return None
            self._on_step(answer.step)
        if answer.delay:
            time.sleep(answer.delay)
        return answer


class _Connection:
    def __init__(self, stage: Stage, server: str, emit: Emit) -> None:
        self._stage, self._server, self._emit = stage, server, emit
        self._manifest = stage.replayer.library.manifests[server]
        self._info = {"name": server, "version": "0"} | self._manifest.info
        self._version = rpc.LEGACY[-1]
        self._capabilities: Json = {}
        self._dialogues: list[Dialogue] = []
        self._worker: Executor | None = None

    def close(self) -> None:
        for dialogue in list(self._dialogues):
            dialogue.abandon()
        if self._worker:
            self._worker.shutdown()

    def send(self, message: bytes) -> None:
        try:
            messages = rpc.parse(message)
        except ValueError:
            self._emit(rpc.unreadable())
            return
        is_batch = rpc.is_batch(message)
        if not is_batch and self._joins_a_dialogue(messages[0]):
            return
        if replies := [self._reply(one) for one in messages if rpc.is_request(one)]:
            self._emit(rpc.encode(replies if is_batch else replies[0]))

    def _joins_a_dialogue(self, message: Json) -> bool:
        """Either as the answer to a question, or as a call that may lead to one."""
        if any(dialogue.takes(message) for dialogue in list(self._dialogues)):
            return True
        capabilities = part(rpc.meta(message), rpc.CAPABILITIES) or self._capabilities
        if not (rpc.is_request(message) and message["method"] in _CALLS and can_be_asked(capabilities)):
            return False
        if not self._stage.replayer.may_ask:
            return False
        from concurrent.futures import ThreadPoolExecutor

        self._worker = self._worker or ThreadPoolExecutor(1)  # one, so that calls keep their order
        self._dialogues.append(Dialogue(message, capabilities, lambda one: self._emit(rpc.encode(one))))
        self._worker.submit(self._converse, self._dialogues[-1])
        return True

    def _converse(self, dialogue: Dialogue) -> None:
        reply = self._reply(dialogue.call, dialogue.ask)
        self._dialogues.remove(dialogue)
        self._emit(rpc.encode(reply | {"id": dialogue.call["id"]}))

    def _reply(self, message: Json, ask: Ask = cannot_ask) -> Json:
        modern, method = rpc.is_modern(message), str(message["method"])
        if modern and (refusal := _refusal(message)):
            return refusal
        try:
            reply = self._call(message, method, ask) if method in _CALLS else self._dispatch(message, method, modern)
        except RecursionError:
            return rpc.failure(message, rpc.INVALID_PARAMS, "The arguments nest too deeply")
        if "result" in reply:
            if modern:
                reply["result"] = rpc.for_modern(method, reply["result"], self._info)
            else:
                reply["result"] = rpc.for_legacy(method, reply["result"], self._version)
        elif modern and reply["error"].get("code") in (rpc.NO_SUCH_RESOURCE, -32042):
            reply["error"] = reply["error"] | {"code": rpc.INVALID_PARAMS}
        return reply

    def _dispatch(self, message: Json, method: str, modern: bool) -> Json:
        params = part(message, "params")
        if method in rpc.LISTS:
            if params.get("cursor") is not None:
                return rpc.failure(message, rpc.INVALID_PARAMS, "Unknown cursor")
            return rpc.reply(message, {rpc.LISTS[method]: self._listing(method)})
        if method == "server/discover":
            return rpc.reply(message, {"supportedVersions": [rpc.MODERN]} | self._introduction())
        if method == "initialize" and not modern:
            asked, self._capabilities = params.get("protocolVersion"), part(params, "capabilities")
            self._version = asked if asked in rpc.LEGACY else rpc.LEGACY[-1]
            return rpc.reply(
                message, {"protocolVersion": self._version, "serverInfo": self._info} | self._introduction()
            )
        if method in ("ping", "logging/setLevel") and not modern:
            return rpc.reply(message, {})
        return rpc.failure(message, rpc.UNKNOWN_METHOD, "Method not found")

    def _call(self, message: Json, method: str, ask: Ask) -> Json:
        params = part(message, "params")
        if not isinstance(params.get("arguments") or {}, dict):
            return rpc.failure(message, rpc.INVALID_PARAMS, "`arguments` must be an object")
        answer = self._stage.answer(self._server, method, params, ask)
        if answer is None:
            return rpc.failure(message, rpc.REFUSED, "Drifter did not take this call")
        if answer.changes_tools:
            self._emit(rpc.encode(rpc.request(None, "notifications/tools/list_changed")))
        if answer.result is None:
            return {"jsonrpc": "2.0", "id": message["id"], "error": answer.error or {}}
        return rpc.reply(message, answer.result)

    def _listing(self, method: str) -> list[Json]:
        """Replay answers every call at once, so no tool may ask to be run as a task."""
        replayer = self._stage.replayer
        items = getattr(self._manifest, MANIFEST_FIELDS[method])
        if method == "tools/list":
            items = [_immediate(tool) for tool in replayer.tools(self._server)]
        found: list[Json] = replayer.library.shaper.scrubber.localise(items)
        return found

    def _introduction(self) -> Json:
        library = self._stage.replayer.library
        methods = library.methods[self._server]
        offers = {
            "tools": True,
            "prompts": self._manifest.prompts or GET_PROMPT in methods,
            "resources": self._manifest.resources or self._manifest.templates or READ_RESOURCE in methods,
        }
        capabilities: Json = {name: {} for name, offered in offers.items() if offered}
        if library.switched_on[self._server]:
            capabilities["tools"] = {"listChanged": True}
        text = self._stage.replayer.patches[self._server].instructions(self._manifest.instructions)
        said = {} if text is None else {"instructions": library.shaper.scrubber.localise(text)}
        return {"capabilities": capabilities} | said


def _refusal(message: Json) -> Json | None:
    meta = rpc.meta(message)
    if rpc.VERSION not in meta or rpc.CAPABILITIES not in meta:
        return rpc.failure(message, rpc.INVALID_PARAMS, "_meta lacks the protocol version or the client's capabilities")
    if meta[rpc.VERSION] != rpc.MODERN:
        versions = {"supported": [rpc.MODERN], "requested": meta[rpc.VERSION]}
        return rpc.failure(message, rpc.UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
    return None


def _immediate(tool: Json) -> Json:
    needs_task = part(tool, "execution").get("taskSupport") == "required"
    return {key: value for key, value in tool.items() if key != "execution"} if needs_task else tool
