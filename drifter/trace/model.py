"""What a server offers, and what passed between it and an agent."""

from typing import Literal

from msgspec import Struct

from drifter.base.values import Json
from drifter.trace import embedded

CALL, READ_RESOURCE, GET_PROMPT = "tools/call", "resources/read", "prompts/get"
MANIFEST_FIELDS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "templates",
}

# error: the tool reported one. fault: a protocol error. unanswered: cancelled or cut off. blocked: never sent.
Outcome = Literal["ok", "error", "fault", "unanswered", "blocked"]


class Manifest(Struct, omit_defaults=True):
    info: Json = {}
    instructions: str | None = None
    tools: list[Json] = []
    prompts: list[Json] = []
    resources: list[Json] = []
    templates: list[Json] = []

    def __post_init__(self) -> None:
        if not all(isinstance(tool.get("name"), str) for tool in self.tools):
            raise ValueError("Every tool needs a `name`")

    def by_name(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.tools}

    def same_version(self, other: "Manifest") -> bool:
        return self is other or (self.by_name() == other.by_name() and self.info == other.info)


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


class Recording(Struct):
    """The calls of one session, in the order in which they were answered."""

    calls: list[Call]
    store: Literal["authored", "fixture", "corpus"] = "fixture"
    complete: bool = True

    @property
    def blocked(self) -> list[Call]:
        return [call for call in self.calls if call.outcome == "blocked"]


def call_of(method: str, params: Json) -> Call:
    if method == READ_RESOURCE:
        return Call(method, {"uri": str(params.get("uri"))}, method=method)
    arguments = params.get("arguments")
    return Call(str(params.get("name"))[:200], arguments if isinstance(arguments, dict) else {}, method=method)


def text_result(text: str, *, error: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text}]} | ({"isError": True} if error else {})


def result_keys(result: Json) -> list[str]:
    """What `result_has_keys` looks at: the top-level keys of a result, and of the JSON in it."""
    blocks = [block for block in result.get("content") or () if isinstance(block, dict)]
    holders = [result, result.get("structuredContent"), *(embedded.parse(str(block.get("text"))) for block in blocks)]
    return list(dict.fromkeys(key for holder in holders if isinstance(holder, dict) for key in holder))
