"""The rows of the history. None holds any text of a prompt, a response or a tool call."""

from msgspec import Struct


class _Row(Struct, gc=False):
    id: str
    session: str
    day: str
    time: float
    version: str
    side: bool  # in a subagent
    script: bool  # in a session that no person started


class Response(_Row):
    model: str
    after: str
    cached: int  # what the response before it left in the cache
    project: str
    branch: str
    effort: str | None
    agent_id: str | None
    agent: str | None
    skill: str | None
    plugin: str | None
    server: str | None
    miss_reason: str | None = None
    stop: str | None = None
    input: int | None = None
    output: int | None = None
    written: int | None = None
    written_1h: int | None = None
    read: int | None = None
    thinking: int | None = None
    thinking_guess: int = 0


class ToolCall(_Row):
    server: str
    tool: str
    input: str  # this and the next two are digests
    target: str | None = None
    rewrite: str | None = None
    detail: str | None = None  # the skill or kind of agent
    asked_model: str | None = None


class Outcome(Struct, gc=False):
    id: str
    state: str  # ok, error or declined
    agent_id: str | None = None
    resolved_model: str | None = None


class Event(_Row):
    kind: str
    value: float = 1
    out_of: float = 1
    detail: str | None = None
