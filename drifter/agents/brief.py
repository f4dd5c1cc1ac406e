"""What an agent is told, and what is learned from it."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Protocol

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.base.values import Json
from drifter.trace.run import Run, Step, Usage


class Settings(Protocol):
    """An `agent` entry of drifter.yaml."""

    @property
    def preset(self) -> str | None: ...

    model: str
    args: list[str]
    tool_search: bool
    command: list[str]
    env_var: str


class Brief(Struct):
    task: str
    prompt: str
    folder: Path
    timeout: float
    date: str | None = None  # when the task was recorded
    urls: dict[str, str] = {}
    turns: list[str] = []

    @property
    def messages(self) -> list[str]:
        """All that the user says. On a later day, a model is told the date that the recorded data belongs to."""
        if self.date in (None, date.today().isoformat()):
            return [self.prompt, *self.turns]
        return [f"{self.prompt}\n\n(For this task, today's date is {self.date}.)", *self.turns]


class Attempt(NamedTuple):
    """A call that the client stopped, so that no server saw it."""

    position: int  # how many calls had reached a server before it
    server: str
    tool: str
    arguments: Json


class Ended(Struct):
    run: Run
    attempts: list[Attempt] = []


class Places(NamedTuple):
    scratch: Path  # for what an agent prints, which may hold anything and so must not outlive Drifter
    store: Path  # the project's private folder


class Invocation(NamedTuple):
    command: list[str]
    env: dict[str, str]
    folder: Path | None = None  # in place of the project's
    messages: Sequence[str] = ()  # for its stdin, one a turn
    turns_in: Callable[[str], int] = lambda _: 0  # how many turns have ended, going by its output so far


class Report(msgspec.Struct, forbid_unknown_fields=True):
    """What an agent may say about its own run: as a function's result, or in DRIFTER_REPORT_FILE."""

    answer: str | None = None
    model: str = ""
    client: str = ""
    input_tokens: Annotated[int, msgspec.Meta(ge=0)] | None = None
    output_tokens: Annotated[int, msgspec.Meta(ge=0)] | None = None
    cost: float | None = None
    tool_calls: list[str] = []  # to tools that are not behind MCP
    metrics: dict[str, float] = {}

    def as_run(self) -> Run:
        usage = Usage(self.input_tokens, self.output_tokens, self.cost, self.model, self.client)
        steps = [Step("", tool, "ok") for tool in self.tool_calls]
        return Run(steps, answer=self.answer, usage=usage, metrics=self.metrics)


def reported(value: Any) -> Run:
    try:
        return msgspec.convert({"answer": value} if isinstance(value, str) else value or {}, Report).as_run()
    except msgspec.ValidationError as error:
        fields = ", ".join(Report.__struct_fields__)
        raise UsageError(
            f"The agent's report is wrong: {error}. Give text, or a mapping with any of: {fields}."
        ) from None
