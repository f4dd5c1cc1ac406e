"""Replay as an MCP server of either era: a message in, its reply out."""

import threading
import time
from collections.abc import Callable

from drifter.base.values import Json, part
from drifter.replay.replayer import Answer, Replayer
from drifter.trace.model import CALL, GET_PROMPT, MANIFEST_FIELDS, READ_RESOURCE, call_of
from drifter.trace.run import Step
from drifter.wire import message as rpc
from drifter.wire.peer import Connect, Emit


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

    def connect(self, server: str) -> Connect:
        return lambda emit: _Connection(self, server, emit)

    def answer(self, server: str, method: str, params: Json) -> Answer | None:
        call = call_of(method, params)
        with self._lock:
            if not self._admit():
                return None
            try:
                answer = self.replayer.call(server, call.name, call.arguments, method)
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

    def close(self) -> None:
        pass

    def send(self, message: bytes) -> None:
        try:
            replies = [self._reply(one) for one in rpc.parse(message) if rpc.is_request(one)]
        except ValueError:
            self._emit(rpc.unreadable())
            return
        if replies:
            self._emit(rpc.encode(replies if rpc.is_batch(message) else replies[0]))

    def _reply(self, message: Json) -> Json:
        modern, method = rpc.is_modern(message), str(message["method"])
        if modern and (refusal := _refusal(message)):
            return refusal
        try:
            reply = self._dispatch(message, method, modern)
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
        if method in (CALL, READ_RESOURCE, GET_PROMPT):
            return self._call(message, method, params)
        if method in rpc.LISTS:
            if params.get("cursor") is not None:
                return rpc.failure(message, rpc.INVALID_PARAMS, "Unknown cursor")
            return rpc.reply(message, {rpc.LISTS[method]: self._listing(method)})
        if method == "server/discover":
            return rpc.reply(message, {"supportedVersions": [rpc.MODERN]} | self._introduction())
        if method == "initialize" and not modern:
            asked = params.get("protocolVersion")
            self._version = asked if asked in rpc.LEGACY else rpc.LEGACY[-1]
            return rpc.reply(
                message, {"protocolVersion": self._version, "serverInfo": self._info} | self._introduction()
            )
        if method in ("ping", "logging/setLevel") and not modern:
            return rpc.reply(message, {})
        return rpc.failure(message, rpc.UNKNOWN_METHOD, "Method not found")

    def _call(self, message: Json, method: str, params: Json) -> Json:
        if not isinstance(params.get("arguments") or {}, dict):
            return rpc.failure(message, rpc.INVALID_PARAMS, "`arguments` must be an object")
        answer = self._stage.answer(self._server, method, params)
        if answer is None:
            return rpc.failure(message, rpc.REFUSED, "Drifter did not take this call")
        if answer.result is None:
            return {"jsonrpc": "2.0", "id": message["id"], "error": answer.error or {}}
        return rpc.reply(message, answer.result)

    def _listing(self, method: str) -> list[Json]:
        """Replay answers every call at once, so no tool may ask to be run as a task."""
        replayer = self._stage.replayer
        items = getattr(self._manifest, MANIFEST_FIELDS[method])
        if method == "tools/list":
            items = [_immediate(tool) for tool in replayer.patches[self._server].tools]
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
        instructions = library.shaper.scrubber.localise(self._manifest.instructions)
        said = {} if instructions is None else {"instructions": instructions}
        return {"capabilities": {name: {} for name, offered in offers.items() if offered}} | said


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
