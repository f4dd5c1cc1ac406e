"""A line of a Claude Code transcript. The format is internal and changes, so all but the type is optional."""

import re
from typing import Any

from msgspec import Raw, Struct

from drifter.history.rows import State
from drifter.history.transcripts.listener import Count

_NOT_TYPED = re.compile(
    r"<(command-\w+|local-command-\w+|bash-\w+|system-reminder|task-notification|user-prompt-submit-hook|ide_\w+)>"
    r".*?(?:</\1>|\Z)|\[Request interrupted by user[^\]]*]",
    re.DOTALL,
)
_DECLINED = re.compile(
    rb"user doesn't want|user rejected|[Pp]ermission to use|requested permissions|has been denied|interrupted by user"
    rb"|requires approval|was blocked"
)


class Block(Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str = ""
    text: str = ""
    input: Raw = Raw(b"{}")
    tool_use_id: str = ""
    content: Raw = Raw(b'""')
    is_error: bool | None = None
    signature: Raw = Raw()

    @property
    def state(self) -> State:
        if not self.is_error:
            return "ok"
        return "declined" if _DECLINED.search(bytes(memoryview(self.content)[:400])) else "error"


class _Tiers(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class _Details(Struct, gc=False):
    thinking_tokens: Count | None = None


class TokenCounts(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation: _Tiers | None = None
    output_tokens_details: _Details | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    content: str | list[Block] = ""
    usage: TokenCounts | None = None
    diagnostics: Any = None

    @property
    def blocks(self) -> list[Block]:
        return [Block("text", text=self.content)] if isinstance(self.content, str) else self.content


class _Compaction(Struct, rename="camel", gc=False):
    pre_tokens: Count | None = None


class Line(Struct, rename="camel", gc=False):
    type: str
    subtype: str | None = None
    uuid: str | None = None
    session_id: str | None = None
    timestamp: str | None = None
    version: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    entrypoint: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    request_id: str | None = None
    effort: str | None = None
    attribution_agent: str | None = None
    attribution_skill: str | None = None
    attribution_plugin: str | None = None
    attribution_mcp_server: str | None = None
    message: Message | None = None
    tool_use_result: Raw = Raw()
    attachment: dict[str, Raw] | None = None
    retry_attempt: int | None = None
    hook_count: Count | None = None
    hook_errors: list[Raw] | None = None
    duration_ms: float | None = None
    compact_metadata: _Compaction | None = None
    model_usage: dict[str, Any] | None = None
    start_time: float | None = None
    pr_url: str | None = None

    def typed_prompt(self) -> str:
        """What a person typed here, if anything."""
        if self.type != "user" or not self.message or self.is_meta or self.is_compact_summary or self.is_sidechain:
            return ""
        blocks = self.message.blocks
        if any(block.type == "tool_result" for block in blocks):
            return ""
        return _NOT_TYPED.sub("", "\n".join(block.text for block in blocks)).strip()
