"""A session's turns with their text, read from the transcript when they are asked for."""

import os
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError, suggest
from drifter.base.values import Json
from drifter.history import lines
from drifter.history.lines import Line
from drifter.privacy.known import secrets_given
from drifter.privacy.redactor import Redactor


class Use(Struct):
    name: str
    input: Json
    content: Any = None  # None if there was no result
    failed: bool = False
    declined: bool = False


class Turn(Struct):
    id: str
    time: str
    cwd: str
    prompt: str
    uses: list[Use] = []
    closing: str = ""
    model: str = ""
    effort: str | None = None
    tokens: int = 0  # of the first request
    opens_with_tool: bool = False


def read_turns(path: str) -> list[Turn]:
    """The main thread's."""
    if not os.path.exists(path):
        raise UsageError(
            f"{path} is gone. Claude Code deletes old transcripts: raise `cleanupPeriodDays` in its settings."
        )
    turns, uses, first = list[Turn](), dict[str, Use](), None
    for line in _lines(path):
        assert line.message
        if prompt := line.typed_prompt():
            turns.append(Turn(line.uuid or "", line.timestamp or "", line.cwd or "", prompt))
            first = None
        elif turns and line.type == "assistant" and line.message.model != "<synthetic>":
            first = first or line.message.id
            _responded(turns[-1], line, uses, is_first=first == line.message.id)
        for block in line.message.blocks:
            if use := uses.get(block.tool_use_id):
                use.content, use.failed = lines.loose(block.content), bool(block.is_error)
                use.declined = use.failed and block.declined
    return turns


def _lines(path: str) -> Iterator[Line]:
    seen = set()
    with open(path, "rb") as file:
        for line in map(lines.parse, file):
            if line and line.message and not line.is_sidechain and line.uuid not in seen:
                seen.add(line.uuid or object())
                yield line


def _responded(turn: Turn, line: Line, uses: dict[str, Use], *, is_first: bool) -> None:
    assert line.message
    for block in line.message.blocks:
        if block.type == "tool_use" and block.id not in uses:
            given = lines.loose(block.input)
            turn.uses.append(uses.setdefault(block.id, Use(block.name, given if isinstance(given, dict) else {})))
            turn.opens_with_tool |= is_first
        turn.closing = block.text or turn.closing
    if is_first and (usage := line.message.usage):
        turn.model, turn.effort = line.message.model or "", line.effort
        turn.tokens = sum(
            filter(None, (usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens))
        )


def pick(turns: list[Turn], prefix: str | None) -> list[Turn]:
    found = [turn for turn in turns if turn.id.startswith(prefix or "")]
    if prefix and not found:
        raise UsageError(f"The session has no turn `{prefix}`. {suggest(prefix, (turn.id[:8] for turn in turns))}")
    return found


def redacted(turns: list[Turn]) -> list[Turn]:
    plain = msgspec.to_builtins(turns)
    return msgspec.convert(Redactor(secrets_given(os.environ)).having_read(plain).value(plain), list[Turn])
