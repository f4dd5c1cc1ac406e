"""Pairs one session's messages into logical calls, and keeps its manifest. No I/O."""

from collections.abc import Callable, Hashable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.values import Json, part
from drifter.corpus.shape import canonical
from drifter.trace.model import (
    CALL,
    GET_PROMPT,
    MANIFEST_FIELDS,
    READ_RESOURCE,
    Call,
    Manifest,
    Outcome,
    Question,
    call_of,
)
from drifter.wire import message as rpc

MAX_PENDING = 10_000
_FOLLOWED = {CALL, READ_RESOURCE, GET_PROMPT, "initialize", "server/discover", *rpc.LISTS}
_FOLLOWED |= {"tasks/get", "tasks/result", "tasks/cancel"}
_QUESTIONS = ("elicitation/create", "sampling/createMessage")
_BEARING_ON_TOOLS = ("elicitation", "sampling", "roots")


class _Request(Struct):
    method: str
    params: Json
    at: float
    answered_before: int
    questions: list[Question] = []
    open_questions: Json = {}  # by the key that each reply will come under

    @property
    def is_call(self) -> bool:
        return self.method in (CALL, READ_RESOURCE, GET_PROMPT)

    @property
    def identity(self) -> str:
        return canonical([self.method, *(self.params.get(key) for key in ("name", "uri", "arguments"))])


def introduced(manifest: Manifest, hello: Json) -> Manifest:
    """The manifest with what a server said of itself, in either era."""
    info = part(hello, "serverInfo") or part(hello, "_meta", rpc.SERVER_INFO)
    instructions = hello.get("instructions")
    said = instructions if isinstance(instructions, str) else manifest.instructions
    return replace(manifest, info=info or manifest.info, instructions=said)


def listed(manifest: Manifest, method: str, items: list[Any]) -> Manifest:
    named = [item for item in items if isinstance(item, dict) and isinstance(item.get("name"), str)]
    return replace(manifest, **{MANIFEST_FIELDS[method]: named})


class Transcriber:
    """`channel` is the HTTP request that a message travelled with, where ids alone could collide."""

    def __init__(self, on_call: Callable[[Call], None]) -> None:
        self.manifest = Manifest()
        self._on_call = on_call
        self._pending: dict[tuple[Hashable, str], _Request] = {}
        self._suspended: dict[str, _Request] = {}  # waiting for the client's input, or running as a task
        self._questions: dict[str, Json] = {}  # of the older era, by id
        self._pages: dict[str, list[Any]] = {}
        self._answered = 0

    @property
    def busy(self) -> bool:
        return bool(self._pending or self._suspended)

    def awaits_contents(self, number: Any, channel: Hashable = None) -> bool:
        asked = self._pending.get((channel, rpc.id_key(number)))
        return asked is None or asked.is_call or asked.method == "tasks/result"

    def from_client(self, message: Json, at: float, channel: Hashable = None) -> None:
        method, params = message.get("method"), part(message, "params")
        if method is None:
            self._answered_question(message)
        elif method == "notifications/cancelled":
            self._abandon(self._pending.pop((channel, rpc.id_key(params.get("requestId"))), None), at)
        elif rpc.is_request(message) and isinstance(method, str) and method in _FOLLOWED:
            asked = _Request(method, params, at, self._answered)
            if "inputResponses" in params or "requestState" in params:
                asked = self._suspended.pop(asked.identity, asked)
                for name, reply in part(params, "inputResponses").items():
                    _note(asked, part(asked.open_questions, name), reply)
            key = (channel, rpc.id_key(message["id"]))
            self._abandon(self._pending.pop(key, None), at)
            self._pending[key] = asked
            if len(self._pending) > MAX_PENDING:
                self._abandon(self._pending.pop(next(iter(self._pending))), at)
            if len(self._suspended) > MAX_PENDING:
                self._abandon(self._suspended.pop(next(iter(self._suspended))), at)

    def from_server(self, message: Json, at: float, channel: Hashable = None) -> None:
        if "method" in message:
            if message["method"] in _QUESTIONS and len(self._questions) < MAX_PENDING:
                self._questions[rpc.id_key(message.get("id"))] = message
        elif asked := self._pending.pop((channel, rpc.id_key(message.get("id"))), None):
            if asked.is_call:
                self._replied(asked, message, at)
            elif asked.method.startswith("tasks/"):
                self._task_news(asked, message, at)
            elif result := part(message, "result"):
                self._describe(asked, result)

    def end(self, at: float, channel: Hashable = None) -> None:
        """The channel, or without one the whole session, is over: what still waits will never be answered."""
        for key in [key for key in self._pending if channel in (None, key[0])]:
            self._abandon(self._pending.pop(key), at)
        while self._suspended and channel is None:
            self._abandon(self._suspended.popitem()[1], at)

    def _answered_question(self, message: Json) -> None:
        question = self._questions.pop(rpc.id_key(message.get("id")), None)
        calls = [asked for asked in self._pending.values() if asked.is_call] if question else []
        if question and len(calls) == 1:  # nothing on the wire says which of several calls it belongs to
            _note(calls[0], question, message.get("result"))

    def _describe(self, asked: _Request, result: Json) -> None:
        manifest = introduced(self.manifest, result)
        stated = part(asked.params, "capabilities") or part(asked.params, "_meta", rpc.CAPABILITIES)
        if capabilities := {name: part(stated, name) for name in _BEARING_ON_TOOLS if name in stated}:
            manifest = replace(manifest, capabilities=capabilities)
        if asked.method in rpc.LISTS and isinstance(page := result.get(rpc.LISTS[asked.method]), list):
            earlier = self._pages.get(asked.method, []) if asked.params.get("cursor") is not None else []
            self._pages[asked.method] = items = earlier + [item for item in page if item not in earlier]
            # Part of a list is kept only until a whole one is seen, for clients that read no further.
            so_far = getattr(manifest, MANIFEST_FIELDS[asked.method])
            if result.get("nextCursor") is None or so_far in ([], earlier):
                manifest = listed(manifest, asked.method, items)
        if manifest != self.manifest:
            self.manifest = manifest

    def _replied(self, asked: _Request, message: Json, at: float) -> None:
        result = part(message, "result")
        handle = result if result.get("resultType") == "task" else part(result, "task")
        if result.get("resultType") == "input_required":
            self._abandon(self._suspended.pop(asked.identity, None), at)
            self._suspended[asked.identity] = asked
            asked.open_questions = part(result, "inputRequests")
        elif "taskId" in handle:
            self._suspended[rpc.id_key(handle["taskId"])] = asked
        elif "error" in message:
            self._finish(asked, "fault", part(message, "error"), at)
        else:
            self._finish(asked, "error" if result.get("isError") is True else "ok", rpc.without_era(result), at)

    def _task_news(self, asked: _Request, message: Json, at: float) -> None:
        key, state = rpc.id_key(asked.params.get("taskId")), part(message, "result")
        if key not in self._suspended:
            return
        if asked.method == "tasks/result":
            self._replied(self._suspended.pop(key), message, at)
        elif "result" in state or "error" in state:
            self._replied(self._suspended.pop(key), state, at)
        elif state.get("status") == "cancelled":
            self._abandon(self._suspended.pop(key), at)

    def _abandon(self, asked: _Request | None, at: float) -> None:
        if asked and asked.is_call:
            self._finish(asked, "unanswered", None, at)

    def _finish(self, asked: _Request, outcome: Outcome, result: Json | None, at: float) -> None:
        call = call_of(asked.method, asked.params)
        call.result, call.outcome, call.questions = result, outcome, asked.questions
        call.confirmed = any(question.reply.get("action") == "accept" for question in asked.questions)
        call.ms, call.overlap = round((at - asked.at) * 1000, 2), self._answered - asked.answered_before
        self._answered += 1
        self._on_call(call)


def _note(asked: _Request, question: Json, reply: Any) -> None:
    if question.get("method") in _QUESTIONS and isinstance(reply, dict):
        params = rpc.without_meta(part(question, "params"))
        asked.questions.append(Question(question["method"], params, rpc.without_meta(reply)))
