"""Turning a transcript's lines into rows that hold no text. No I/O."""

import hashlib
import json
import re
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from drifter.base.values import part
from drifter.history.lines import Block, Line, Message, loose, split_tool
from drifter.history.rows import Event, Outcome, Response, ToolCall

# What came before a response, which says whether its cache should have been warm.
START, PROMPT, LOOP, COLD = "start", "prompt", "loop", "cold"
_TOKENS_PER_SIGNATURE_CHARACTER = 0.3
_REPLAN = re.compile(r"didn.t work|doesn.t work|different approach|another approach|try something else|my mistake")
_SCRATCH = re.compile(r"(?:^|[\\/])(?:tmp|temp|scratch\w*)[\\/]", re.IGNORECASE)
_VARYING = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'|\d+|\s+")
_CONTEXT = (
    "skill_listing",
    "deferred_tools_delta",
    "agent_listing_delta",
    "mcp_instructions_delta",
    "instructions",
    "prompt_snapshot",
)


class Thread(Struct):
    last_id: str = ""
    last_time: float = 0
    cached: int = 0
    next_is: str = START
    long_lived: bool = False


class Place(Struct):
    """Where the reading of a file stands, which is all that is needed to go on from there."""

    main: Thread = msgspec.field(default_factory=Thread)
    side: Thread = msgspec.field(default_factory=Thread)
    session: str = ""
    responses: int = 0


class _Input(Struct, gc=False):
    file_path: Any = None
    command: Any = None
    content: Any = None
    skill: Any = None
    subagent_type: Any = None
    model: Any = None


_INPUT = msgspec.json.Decoder(_Input)
Envelope = tuple[str, str, float, str, bool, bool]


def _digest(data: Any) -> str:
    return hashlib.blake2b(data.encode() if isinstance(data, str) else data, digest_size=6).hexdigest()


class Facts:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.responses: dict[str, Response] = {}
        self.calls: list[ToolCall] = []
        self.outcomes: list[Outcome] = []
        self.events: list[Event] = []

    def take(self, line: Line) -> None:
        """Raises ValueError if the line's time cannot be read."""
        session = self.place.session = line.session_id or self.place.session
        if not line.timestamp:
            return self._untimed(line, session)
        time, is_script = datetime.fromisoformat(line.timestamp).timestamp(), (line.entrypoint or "").startswith("sdk")
        envelope = session, line.timestamp[:10], time, line.version or "", bool(line.is_sidechain), is_script
        thread = self.place.side if line.is_sidechain else self.place.main
        if line.type == "assistant" and line.message:
            self._assistant(line, line.message, envelope, thread)
        elif line.type == "user" and line.message:
            self._user(line, line.message, envelope, thread)
        elif line.type == "system":
            self._system(line, envelope, thread)
        elif line.attachment:
            self._attachment(line, line.attachment, envelope)
        return self._untimed(line, session)

    def _event(self, line: Line, envelope: Envelope, kind: str, *more: Any) -> None:
        self.events.append(Event(f"{line.uuid or envelope[2]}/{kind}", *envelope, kind, *more))

    def _untimed(self, line: Line, session: str) -> None:
        for model, used in (line.model_usage or {}).items():
            bill = json.dumps([model, used])
            self.events.append(Event(_digest(bill), session, "", 0, "", False, False, "bill", detail=bill))
        if line.pr_url:
            self.events.append(Event(_digest(session + line.pr_url), session, "", 0, "", False, False, "pull request"))

    def _assistant(self, line: Line, message: Message, envelope: Envelope, thread: Thread) -> None:
        if message.model == "<synthetic>":
            if line.is_api_error_message and not any("sleep" in block.text for block in message.blocks):
                self._event(line, envelope, "failed request")
            return
        name = message.id or line.request_id or line.uuid or ""
        response = self.responses.get(name) or self._begin(line, name, message.model or "", envelope, thread)
        _merge(response, message)
        if name == thread.last_id:
            thread.last_time, thread.cached = envelope[2], (response.read or 0) + (response.written or 0)
            thread.long_lived = bool(response.written_1h) or (thread.long_lived and not response.written)
        for block in message.blocks:
            if block.type == "tool_use":
                self.calls.append(_call(block, envelope))
            elif block.type == "thinking":
                guess = int(len(block.signature) * _TOKENS_PER_SIGNATURE_CHARACTER)
                response.thinking_guess = max(response.thinking_guess, guess)
            elif _REPLAN.search(block.text, 0, 300):
                self._event(line, envelope, "change of plan")

    def _begin(self, line: Line, name: str, model: str, envelope: Envelope, thread: Thread) -> Response:
        expired = thread.next_is != START and envelope[2] - thread.last_time > (3600 if thread.long_lived else 300)
        after = COLD if expired else thread.next_is
        where = line.cwd or "", line.git_branch or "", line.effort, line.agent_id
        owners = line.attribution_agent, line.attribution_skill, line.attribution_plugin, line.attribution_mcp_server
        response = Response(name, *envelope, model, after, thread.cached, *where, *owners)
        if name != thread.last_id:
            thread.last_id, thread.next_is = name, LOOP
            self.place.responses += 1
        return self.responses.setdefault(name, response)

    def _user(self, line: Line, message: Message, envelope: Envelope, thread: Thread) -> None:
        results = [block for block in message.blocks if block.type == "tool_result"]
        self.outcomes += (_outcome(block, line) for block in results)
        if not results and line.typed_prompt():
            self._event(line, envelope, "prompt")
            thread.next_is = PROMPT if thread.next_is == LOOP else thread.next_is

    def _system(self, line: Line, envelope: Envelope, thread: Thread) -> None:
        if line.subtype == "compact_boundary":
            thread.next_is = COLD
            self._event(line, envelope, "compaction", (line.compact_metadata and line.compact_metadata.pre_tokens) or 0)
        elif line.subtype == "api_error" and (line.retry_attempt or 0) <= 1:
            self._event(line, envelope, "retried request")
        elif line.subtype == "stop_hook_summary":
            self._event(line, envelope, "stop hook", len(line.hook_errors or ()), line.hook_count or 1)
        elif line.subtype == "turn_duration":
            self._event(line, envelope, "turn", (line.duration_ms or 0) / 1000)

    def _attachment(self, line: Line, attachment: dict[str, msgspec.Raw], envelope: Envelope) -> None:
        kind = str(loose(attachment.get("type", msgspec.Raw())))
        if kind in _CONTEXT:
            self._event(line, envelope, "context", sum(map(len, attachment.values())), 1, kind)
        elif kind.startswith("hook_") and "toolUseID" in attachment:
            moment = str(loose(attachment.get("hookEvent", msgspec.Raw())))
            if moment.endswith("ToolUse"):
                self._event(line, envelope, "tool hook", int(kind.endswith("error")), 1, moment)


def _outcome(block: Block, line: Line) -> Outcome:
    outcome = Outcome(block.tool_use_id, "ok" if not block.is_error else "declined" if block.declined else "error")
    if b'"agentId"' in bytes(memoryview(line.tool_use_result)[:20_000]):  # most results are not worth decoding
        found = part(loose(line.tool_use_result))
        outcome.agent_id, outcome.resolved_model = _text(found.get("agentId")), _text(found.get("resolvedModel"))
    return outcome


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _most(known: int | None, new: int | None) -> int | None:
    return new if known is None or (new is not None and new > known) else known


def _merge(response: Response, message: Message) -> None:
    """Each block of a response has a line that repeats its usage, and only the last has the final counts."""
    response.stop = message.stop_reason or response.stop
    if message.diagnostics and (reason := part(message.diagnostics, "cache_miss_reason")):
        response.miss_reason = str(reason.get("type"))
    if usage := message.usage:
        response.input = _most(response.input, usage.input_tokens)
        response.output = _most(response.output, usage.output_tokens)
        response.written = _most(response.written, usage.cache_creation_input_tokens)
        response.read = _most(response.read, usage.cache_read_input_tokens)
        if usage.cache_creation:
            response.written_1h = _most(response.written_1h, usage.cache_creation.ephemeral_1h_input_tokens)
        if usage.output_tokens_details:
            response.thinking = _most(response.thinking, usage.output_tokens_details.thinking_tokens)


def _call(block: Block, envelope: Envelope) -> ToolCall:
    call = ToolCall(block.id, *envelope, *split_tool(block.name), _digest(block.input))
    if call.server:
        return call
    try:
        given = _INPUT.decode(block.input)
    except ValueError:
        return call
    call.target = _digest(given.file_path) if isinstance(given.file_path, str) else None
    call.detail, call.asked_model = _text(given.skill or given.subagent_type), _text(given.model)
    if isinstance(given.command, str) and ("<<" in given.command or len(given.command) > 400):
        call.rewrite = _digest(_VARYING.sub("", given.command))
    elif isinstance(given.content, str) and _SCRATCH.search(str(given.file_path)):
        call.rewrite = _digest(_VARYING.sub("", given.content))
    return call
