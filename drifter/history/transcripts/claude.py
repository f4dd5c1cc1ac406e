"""Claude Code's transcripts: a line for each block of a response, for each result, and for much else."""

import json
import os
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Raw

from drifter.base.values import part
from drifter.history.rows import At, CallOutcome, Event, Response, digest
from drifter.history.transcripts.claude_lines import Block, Line, Message
from drifter.history.transcripts.listener import Listener, Reader, decoded, loose, when

_LINE = msgspec.json.Decoder(Line)
_TOKENS_PER_SIGNATURE_CHARACTER = 0.3  # where thinking is neither shown nor counted
_STARTING_CONTEXT = (
    "skill_listing",
    "deferred_tools_delta",
    "agent_listing_delta",
    "mcp_instructions_delta",
    "instructions",
    "prompt_snapshot",
)


class ClaudeCode(Reader, tag=True):
    CLIENT, TITLE, FOLDERS = "claude-code", "Claude Code", ("projects",)

    @staticmethod
    def home() -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")

    @classmethod
    def recognising(cls, path: str, first_line: bytes) -> Self:
        """Its files start with any of a dozen kinds of line, so it takes whatever no other reader does."""
        return cls()

    def is_main(self, path: str) -> bool:
        return not os.path.basename(path).startswith("agent-")

    def read(self, data: bytes, listener: Listener) -> None:
        line = decoded(_LINE, data)
        self.session = line.session_id or self.session
        if line.model_usage or line.pr_url:
            self._about_the_session(line, listener)
        if not line.timestamp:
            return
        day, time = when(line.timestamp)
        is_script = bool(line.entrypoint and line.entrypoint.startswith("sdk"))
        at = At(self.CLIENT, self.session, day, time, line.version or "", bool(line.is_sidechain), is_script)
        if line.type == "assistant" and line.message:
            _assistant(line, line.message, at, listener)
        elif line.type == "user" and line.message:
            _user(line, line.message, at, listener)
        elif line.type == "system":
            _system(line, at, listener)
        elif line.attachment:
            _attachment(line, line.attachment, at, listener)

    def _about_the_session(self, line: Line, listener: Listener) -> None:
        at = At(self.CLIENT, self.session, "", 0, "", False, False)
        for model, used in (line.model_usage or {}).items():
            bill, counted_from = json.dumps([model, used]), line.start_time or 0
            listener.event(Event(digest(f"{counted_from}{bill}"), *at, "bill", counted_from, detail=bill))
        if line.pr_url:
            listener.event(Event(digest(self.session + line.pr_url), *at, "pull request"))


def _event(line: Line, at: At, kind: str, value: float = 1, out_of: float = 1, detail: str | None = None) -> Event:
    return Event(f"{line.uuid or at.time}/{kind}", *at, kind, value, out_of, detail)


def _assistant(line: Line, message: Message, at: At, listener: Listener) -> None:
    blocks = message.blocks
    if message.model == "<synthetic>":  # the client wrote it, with no request
        if line.is_api_error_message and not any("sleep" in block.text for block in blocks):
            listener.event(_event(line, at, "failed request"))
        return
    listener.response(_response(line, message, at))
    for block in blocks:
        if block.type == "tool_use":
            listener.call(at, block.id, *split_tool(block.name), block.input)
        elif block.text:
            listener.said(at, line.uuid or str(at.time), block.text)


def _response(line: Line, message: Message, at: At) -> Response:
    name = message.id or line.request_id or line.uuid or ""
    owners = line.attribution_agent, line.attribution_skill, line.attribution_plugin, line.attribution_mcp_server
    where = line.cwd or "", line.git_branch or ""
    response = Response(name, *at, message.model or "", *where, line.effort, line.agent_id, *owners)
    response.stop = message.stop_reason
    if message.diagnostics and (reason := part(message.diagnostics, "cache_miss_reason")):
        response.miss_reason = str(reason.get("type"))
    if usage := message.usage:
        response.input, response.output = usage.input_tokens, usage.output_tokens
        response.written, response.read = usage.cache_creation_input_tokens, usage.cache_read_input_tokens
        if usage.cache_creation:
            response.written_1h = usage.cache_creation.ephemeral_1h_input_tokens
        if usage.output_tokens_details:
            response.thinking = usage.output_tokens_details.thinking_tokens
    for block in message.blocks:
        if block.type == "thinking":
            response.thinking_guess = int(len(block.signature) * _TOKENS_PER_SIGNATURE_CHARACTER)
    return response


def split_tool(name: str) -> tuple[str, str]:
    """The MCP server, which is empty for a built-in tool, and the tool."""
    if not name.startswith("mcp__"):
        return "", name
    server, found, tool = name.removeprefix("mcp__").partition("__")
    return (server, tool) if found else ("", name)


def _user(line: Line, message: Message, at: At, listener: Listener) -> None:
    results = [block for block in message.blocks if block.type == "tool_result"]
    for block in results:
        listener.result(_outcome(block, line), block.content)
    if not results and (prompt := line.typed_prompt()):
        listener.prompt(at, line.uuid or str(at.time), prompt, line.cwd or "")


def _outcome(block: Block, line: Line) -> CallOutcome:
    outcome = CallOutcome(block.tool_use_id, block.state)
    if b'"agentId"' in bytes(memoryview(line.tool_use_result)[:20_000]):  # most results are not worth decoding
        subagent = part(loose(line.tool_use_result))
        outcome.agent_id, outcome.resolved_model = _text(subagent.get("agentId")), _text(subagent.get("resolvedModel"))
    return outcome


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _system(line: Line, at: At, listener: Listener) -> None:
    if line.subtype == "compact_boundary":
        size = line.compact_metadata and line.compact_metadata.pre_tokens
        listener.event(_event(line, at, "compaction", size or 0))
    elif line.subtype == "api_error" and (line.retry_attempt or 0) <= 1:  # there is a line for each attempt
        listener.event(_event(line, at, "retried request"))
    elif line.subtype == "stop_hook_summary":
        listener.event(_event(line, at, "stop hook", len(line.hook_errors or ()), line.hook_count or 1))
    elif line.subtype == "turn_duration":
        listener.event(_event(line, at, "turn", (line.duration_ms or 0) / 1000))


def _attachment(line: Line, attachment: dict[str, Raw], at: At, listener: Listener) -> None:
    kind = str(loose(attachment.get("type", Raw())))
    if kind in _STARTING_CONTEXT:
        listener.event(_event(line, at, "context", sum(map(len, attachment.values())), detail=kind))
    elif kind.startswith("hook_") and "toolUseID" in attachment:
        moment = str(loose(attachment.get("hookEvent", Raw())))
        if moment.endswith("ToolUse"):
            listener.event(_event(line, at, "tool hook", int(kind.endswith("error")), detail=moment))
