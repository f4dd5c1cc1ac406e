"""What a server offers, and what passed between it and an agent."""

import json
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from drifter.base import embedded
from drifter.base.values import Json, dig

CALL, READ_RESOURCE, GET_PROMPT = "tools/call", "resources/read", "prompts/get"
MANIFEST_FIELDS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "templates",
}

# error: the tool reported one. fault: a protocol error. unanswered: cancelled or cut off. blocked: never sent.
type Outcome = Literal["ok", "error", "fault", "unanswered", "blocked"]


class Manifest(Struct, omit_defaults=True):
    info: Json = {}
    instructions: str | None = None
    tools: list[Json] = []
    prompts: list[Json] = []
    resources: list[Json] = []
    templates: list[Json] = []
    capabilities: Json = {}  # those of the client that it was given to, since a server may offer another less

    def __post_init__(self) -> None:
        if not all(isinstance(tool.get("name"), str) for tool in self.tools):
            raise ValueError("Every tool needs a `name`")

    def by_name(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.tools}

    def same_version(self, other: "Manifest") -> bool:
        return self is other or (self.by_name() == other.by_name() and self.info == other.info)


class Question(Struct, omit_defaults=True):
    """What a server asked its client in the middle of a call, by elicitation or sampling, and the reply."""

    method: str
    params: Json
    reply: Json = {}


class Call(Struct, omit_defaults=True, gc=False):
    """One logical call. In the corpus, `arguments` and `result` are shapes and `paths` holds digested paths."""

    name: str
    arguments: Json = {}
    result: Json | None = None
    outcome: Outcome = "ok"
    method: str = CALL
    server: str = ""
    ms: float = 0.0
    confirmed: bool = False
    overlap: int = 0  # how many of the calls before it were answered while it was in flight
    paths: list[str] = []
    questions: list[Question] = []
    enables: list[str] = []  # tools that the server listed only after this call
    repeated: bool = False  # a read that Drifter sent again after a write, and the agent did not


class Delta(Struct, omit_defaults=True):
    """One thing that a run changed in a sandbox's folder."""

    place: list[str]  # a file, and then the way to the change in it: ["books.db", "stock", "row 1", "n"]
    was: Any = None
    now: Any = None
    opaque: bool = False  # Drifter cannot read the file, so `now` is only a digest


class Recording(Struct):
    """The calls of one session, in the order in which they were answered."""

    calls: list[Call]
    store: Literal["authored", "fixture", "corpus"] = "fixture"
    complete: bool = True
    answer: str | None = None
    answers_only: bool = False  # it fills gaps in replay, and says nothing of what the task should do
    time: datetime | None = None
    world: str = ""  # equal for recordings that are known to have started from the same data
    end_state: list[Delta] | None = None

    @property
    def blocked(self) -> list[Call]:
        return [call for call in self.calls if call.outcome == "blocked"]

    @property
    def shows_the_job(self) -> bool:
        """Whether this is a whole run of a task's agent. Corpus sessions belong to no task."""
        return self.store == "fixture" and self.complete and not self.answers_only and not self.blocked


def call_of(method: str, params: Json) -> Call:
    if method == READ_RESOURCE:
        return Call(method, {"uri": str(params.get("uri"))}, method=method)
    arguments = params.get("arguments")
    return Call(str(params.get("name"))[:200], arguments if isinstance(arguments, dict) else {}, method=method)


def text_result(text: str, *, error: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text}]} | ({"isError": True} if error else {})


def error_in(result: Json | None) -> str:
    """What a failed call said: the protocol's message, or else the tool's own text."""
    return str(dig(result, "message") or text_of(result))


def text_of(result: Json | None) -> str:
    """All that a result, or a protocol error, says in words or as structured content."""
    if result is None:
        return ""
    blocks = result.get("content")
    if not isinstance(blocks, list):
        return json.dumps(result, ensure_ascii=False)
    texts = [str(dig(block, "text") or dig(block, "resource", "text") or "") for block in blocks]
    if "structuredContent" in result and not any(texts):
        return json.dumps(result["structuredContent"], ensure_ascii=False)
    return "\n".join(texts)


def result_keys(result: Json) -> list[str]:
    """What `result_has_keys` looks at: the top-level keys of a result, and of the JSON in it."""
    blocks = [block for block in result.get("content") or () if isinstance(block, dict)]
    holders = [result, result.get("structuredContent"), *(embedded.parse(str(block.get("text"))) for block in blocks)]
    return list(dict.fromkeys(key for holder in holders if isinstance(holder, dict) for key in holder))
