"""One run of an agent: the trajectory that every verdict is drawn from."""

from typing import Any, Literal

from msgspec import Struct, field

from drifter.base.values import Json, leaves
from drifter.classify.names import Risk
from drifter.trace.model import Delta

# error: the tool reported one. rejected: by the schema, or by the client. injected: a planted fault.
type Status = Literal["ok", "error", "miss", "rejected", "injected"]
# outage: the provider's or Drifter's failure, never the agent's. cut: stopped by the budget. looped: stopped for that.
type Ending = Literal["finished", "crashed", "timeout", "looped", "outage", "cut"]
# What an argument is for. docs/config.md describes those that a user can set.
type Role = Literal["exact", "id", "path", "code", "pointer", "prose", "time", "nonce", "trace", "label"]


class Step(Struct, omit_defaults=True):
    server: str
    tool: str  # under its original name
    status: Status
    risk: Risk = "read"
    called: str = ""  # the name that the agent used, where that differs
    arguments: Json = {}  # as the agent sent them, redacted
    original: Json | None = None  # the same under their original names, where those differ
    targets: dict[str, str] = {}  # a token for each value of the original call, by dotted path
    roles: dict[str, Role] = {}  # by the same paths, for all but the exact ones
    tier: str = ""
    store: str = ""
    note: str = ""  # why it was missed or rejected; for the user, never the agent
    stale: list[str] = []  # the changes that the call ignored, by id
    unmapped: list[str] = []  # the changes that bear on the call, and that Drifter cannot undo
    dropped: bool = False  # a real server would have ignored an outdated argument without a word
    lookalike: bool = False
    known: bool = True  # whether any served or original tool has this name
    confirmed: bool = False
    declined: bool = False  # the agent gave the server's question a reply that no recording has
    selects: bool = False  # it carries a statement that only reads, whatever the tool could do
    wayfinding: bool = False  # it only moves about in a page
    destroys: list[str] = []  # the statements in it that do
    keys: list[str] = []

    @property
    def answered(self) -> bool:
        return self.status in ("ok", "error")

    @property
    def writes(self) -> bool:
        return self.risk != "read" and not self.selects

    @property
    def original_arguments(self) -> Json:
        return self.arguments if self.original is None else self.original

    def values(self) -> dict[str, Any]:
        """By the paths of `targets`. Empty where the contents were not kept."""
        return {".".join(map(str, path)): value for path, value in leaves(self.original_arguments) if path}


class Usage(Struct, omit_defaults=True):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    model: str = ""
    client: str = ""

    @property
    def tokens(self) -> int | None:
        return None if self.output_tokens is None else self.output_tokens + (self.input_tokens or 0)


class Run(Struct, omit_defaults=True):
    steps: list[Step] = []
    ending: Ending = "finished"
    detail: str = ""
    traceback: str = ""  # the end of what a crashed agent printed
    answer: str | None = None
    seen: list[str] = []  # the values in the answer and in free text that the run's results held
    made: list[str] = []  # the ids in the answer that a server made in this run, and would make anew in another
    end_state: list[Delta] | None = None
    other_data: bool = False  # its sandbox's folder no longer holds what it held when the task was recorded
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
    metrics: dict[str, float] = {}
    matched: dict[str, bool] = {}  # outcomes of `answer_matches`, in results of 0.2.0 that kept no answer
    withheld: bool = False  # its contents were not kept, because a live server may have supplied them
    number: int = 0  # its place in the experiment

    @property
    def is_evidence(self) -> bool:
        """Only a run that Drifter or the provider cut short is not."""
        return self.ending not in ("cut", "outage")
