"""A session's turns with their text, read from its transcripts when they are asked for."""

import contextlib
import os
from bisect import bisect_right
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from drifter.base.errors import UsageError, suggest
from drifter.base.values import Json, part
from drifter.history.rows import At, CallOutcome, Event, Response, goes_by, short
from drifter.history.transcripts.clients import reader_for
from drifter.history.transcripts.listener import Listener, loose
from drifter.privacy.redactor import Redactor


class Use(Struct):
    """A tool call and its result."""

    id: str
    time: float
    name: str  # with its server, as Claude Code writes it
    server: str
    tool: str
    input: Json
    side: bool = False  # a subagent made it
    content: Any = None  # None if there was no result
    failed: bool = False
    declined: bool = False


class Turn(Struct):
    """A prompt, and all that was done about it."""

    id: str
    client: str
    time: str
    cwd: str
    prompt: str
    uses: list[Use] = []
    closing: str = ""
    model: str = ""
    effort: str | None = None
    tokens: int = 0  # of the first request
    opens_with_tool: bool = False


class _Turns:
    def __init__(self) -> None:
        self.turns: dict[str, Turn] = {}
        self.starts: list[float] = []
        self.uses: dict[str, Use] = {}
        self._turn: Turn | None = None
        self._responses: set[str] = set()  # of this turn

    def prompt(self, at: At, name: str, text: str, project: str) -> None:
        if name not in self.turns:
            time = datetime.fromtimestamp(at.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            self._turn = self.turns[name] = Turn(name, at.client, time, project, text)
            self.starts.append(at.time)
            self._responses = set()

    def response(self, response: Response) -> None:
        if self._turn is None or response.side:
            return
        self._responses.add(response.id)
        if len(self._responses) == 1:
            self._turn.model, self._turn.effort = response.model, response.effort
            self._turn.tokens = (response.input or 0) + (response.written or 0) + (response.read or 0)

    def said(self, at: At, name: str, text: str) -> None:
        if self._turn and not at.side:
            self._turn.closing = text

    def call(self, at: At, name: str, server: str, tool: str, arguments: Raw) -> None:
        if name in self.uses:
            return
        full_name = f"mcp__{server}__{tool}" if server else tool
        use = self.uses[name] = Use(name, at.time, full_name, server, tool, part(loose(arguments)), at.side)
        if self._turn and not at.side:
            self._turn.uses.append(use)
            self._turn.opens_with_tool |= len(self._responses) <= 1

    def result(self, outcome: CallOutcome, content: Raw) -> None:
        if use := self.uses.get(outcome.id):
            use.content = loose(content)
            use.failed, use.declined = outcome.state != "ok", outcome.state == "declined"

    def event(self, event: Event) -> None:
        """No event has any text."""


def tell(path: str, listener: Listener) -> None:
    """Skips the lines that cannot be read, which the store has counted."""
    with open(path, "rb") as file:
        reader = reader_for(path, file.readline())
        file.seek(0)
        for line in file:
            with contextlib.suppress(ValueError, RecursionError):
                reader.read(line, listener)


def read_turns(paths: Iterable[str]) -> list[Turn]:
    """From whichever of a session's files are still there. A subagent's calls belong to the turn that they fell in."""
    found = _Turns()
    for path in filter(os.path.exists, paths):
        tell(path, found)
    turns = list(found.turns.values())
    for use in found.uses.values():
        if use.side and turns:
            turns[max(0, bisect_right(found.starts, use.time) - 1)].uses.append(use)
    return turns


def pick(turns: list[Turn], given: str | None) -> list[Turn]:
    found = [turn for turn in turns if goes_by(turn.id, given or "")]
    if given and not found:
        raise UsageError(f"The session has no turn `{given}`. {suggest(given, (short(turn.id) for turn in turns))}")
    return found


def knowing(turns: list[Turn], redactor: Redactor) -> Redactor:
    """One that also finds the secrets that these turns label, wherever they are repeated without a label."""
    return redactor.having_read([_texts(turn) for turn in turns])


def _texts(turn: Turn) -> list[Any]:
    return [turn.prompt, turn.closing, *({"input": use.input, "content": use.content} for use in turn.uses)]


def redacted(turns: list[Turn], redactor: Redactor) -> list[Turn]:
    replace = msgspec.structs.replace
    return [
        replace(
            turn,
            prompt=redactor.text(turn.prompt),
            closing=redactor.text(turn.closing),
            uses=[
                replace(use, input=redactor.value(use.input), content=redactor.value(use.content)) for use in turn.uses
            ],
        )
        for turn in turns
    ]
