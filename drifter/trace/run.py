"""One run of an agent under replay: the trajectory that every verdict is drawn from."""

from typing import Literal

from msgspec import Struct, field

from drifter.base.values import Json
from drifter.trace.risk import Risk

# error: the recorded tool reported one. rejected: by the schema, or by the client. injected: a planted fault.
Status = Literal["ok", "error", "miss", "rejected", "injected"]
# outage: the provider's or Drifter's failure, never the agent's. cut: stopped by the budget.
Ending = Literal["finished", "crashed", "timeout", "outage", "cut"]


class Step(Struct, omit_defaults=True):
    server: str
    tool: str  # under its original name
    status: Status
    risk: Risk = "read"
    called: str = ""  # the name that the agent used, where that differs
    arguments: Json = {}  # as the agent sent them, redacted
    targets: dict[str, str] = {}  # a token for each value of the original call, by dotted path
    tier: str = ""
    store: str = ""
    note: str = ""  # why it was missed or rejected; for the user, never the agent
    stale: list[str] = []  # the changes that the call ignored, by id
    dropped: bool = False  # a real server would have ignored an outdated argument without a word
    lookalike: bool = False
    known: bool = True  # whether any served or original tool has this name
    confirmed: bool = False
    keys: list[str] = []

    @property
    def answered(self) -> bool:
        return self.status in ("ok", "error")

    @property
    def writes(self) -> bool:
        return self.risk != "read"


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
    answer: str | None = None
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
    metrics: dict[str, float] = {}
    matched: dict[str, bool] = {}  # outcomes of `answer_matches`, where the answer itself may not be kept
    number: int = 0  # its place in the experiment

    @property
    def is_evidence(self) -> bool:
        """Only a run that Drifter or the provider cut short is not."""
        return self.ending not in ("cut", "outage")
