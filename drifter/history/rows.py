"""The rows of the history. None holds any text of a prompt, a response or a tool call."""

import hashlib
from typing import Literal, NamedTuple

from msgspec import Struct

type State = Literal["ok", "error", "declined"]  # `declined` is a person's or a policy's no, and not a failure


class At(NamedTuple):
    """Where and when something happened. These are the columns that follow a row's id."""

    client: str
    session: str
    day: str
    time: float
    version: str
    side: bool  # in a subagent
    script: bool  # in a session that no person started


class _Row(Struct, gc=False):
    id: str
    client: str
    session: str
    day: str
    time: float
    version: str
    side: bool
    script: bool


class Response(_Row):
    """A count is None where the client did not log it."""

    model: str
    project: str
    branch: str
    effort: str | None = None
    agent_id: str | None = None
    agent: str | None = None
    skill: str | None = None
    plugin: str | None = None
    server: str | None = None
    miss_reason: str | None = None
    stop: str | None = None
    input: int | None = None  # neither read from the cache nor written to it
    output: int | None = None  # with the thinking
    written: int | None = None
    written_1h: int | None = None
    read: int | None = None
    thinking: int | None = None
    thinking_guess: int = 0
    after: str = ""  # what came before it: see `tally`
    cached: int = 0  # what the response before it left in the cache


class ToolCall(_Row):
    server: str  # empty for a built-in tool
    tool: str
    input: str  # this and the next two are digests
    target: str | None = None
    rewrite: str | None = None
    detail: str | None = None  # the skill or kind of agent
    asked_model: str | None = None


class CallOutcome(Struct, gc=False):
    id: str
    state: State
    agent_id: str | None = None
    resolved_model: str | None = None
    cause: str | None = None  # a digest, equal for errors that differ only in their particulars


class Event(_Row):
    kind: str
    value: float = 1
    out_of: float = 1
    detail: str | None = None


def digest(data: str | bytes | memoryview) -> str:
    if isinstance(data, str):
        data = data.encode(errors="replace")
    return hashlib.blake2b(data, digest_size=6).hexdigest()


def short(name: str) -> str:
    """Enough of an id to find it by. A version 7 UUID starts with the time, so its end is what tells it apart."""
    is_version_7 = len(name) == 36 and name[13:15] == "-7"
    return name[-8:] if is_version_7 else name[:8]


def goes_by(name: str, given: str) -> bool:
    return name.startswith(given) or short(name).startswith(given)
