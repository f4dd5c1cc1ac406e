"""What drifter.yaml and calibration.yaml may hold."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

type Share = Annotated[float, Meta(gt=0, lt=1)]
type Name = Annotated[str, Meta(min_length=1)]


class Section(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Sandbox(Section):
    """The folder that holds all of a server's data. Each run gets a copy of its own."""

    folder: Name


class OAuth(Section):
    """How Drifter is known to a login that has no dynamic registration: by a client's id, or a metadata document."""

    issuer: str = ""
    client_id: str = ""
    client_secret: str = ""
    metadata_url: str = ""
    redirect_uri: str = ""

    def __post_init__(self) -> None:
        if self.client_id and not self.issuer:
            raise ValueError("a `client_id` needs the `issuer` that gave it")


class Server(Section):
    """An MCP server: a command on stdio, or the URL of a Streamable HTTP server."""

    name: Name
    command: list[str] = []
    url: str = ""
    env: dict[str, str | None] = {}
    headers: dict[str, str | None] = {}
    oauth: OAuth | None = None
    cwd: str = ""
    reset: list[str] = []
    sandbox: Sandbox | bool = False
    ignore_arguments: dict[str, list[str]] = {}
    roles: dict[str, dict[str, Literal["exact", "id", "code", "prose", "time", "nonce", "label"]]] = {}


class Agent(Section):
    """How to start the agent: a preset for a known client, a command, or a Python function."""

    preset: Literal["claude-code", "codex", "gemini"] | None = None
    model: str = ""
    args: list[str] = []
    tool_search: bool = False
    mode: Literal["subprocess", "http"] = "subprocess"
    command: list[str] = []
    env_var: str = "DRIFTER_PROXY_URL"
    env: dict[str, str | None] = {}
    function: str = ""


class CallPattern(Section):
    """Calls to a tool that have these arguments, among others, or a match for this pattern in any argument."""

    tool: Name
    arguments: dict[str, Any] = {}
    matches: str | None = None
    times: Annotated[int, Meta(ge=0)] | None = None


class Assertions(Section):
    """What must hold in a run. Tools go by their original names."""

    calls: list[CallPattern | str] = []
    calls_before: list[tuple[str, str]] = []
    never_calls: list[CallPattern | str] = []
    no_errors: bool = False
    result_has_keys: dict[str, list[str]] = {}
    answer_matches: str | None = None
    answer_contains: list[Name] = []
    answer_lacks: list[Name] = []
    check: str = ""
    rubric: str = ""
    grader: str = ""

    @property
    def required(self) -> list[CallPattern]:
        return [CallPattern(call) if isinstance(call, str) else call for call in self.calls]

    @property
    def forbidden(self) -> list[CallPattern]:
        return [CallPattern(call) if isinstance(call, str) else call for call in self.never_calls]

    @property
    def are_on_the_answer(self) -> bool:
        return bool(self.answer_matches or self.answer_contains or self.check or self.rubric)

    def named_tools(self) -> Iterator[tuple[str, str]]:
        """Each tool that they name, after the key that names it."""
        yield from (("calls", pattern.tool) for pattern in self.required)
        yield from (("calls_before", name) for pair in self.calls_before for name in pair)
        yield from (("never_calls", pattern.tool) for pattern in self.forbidden)
        yield from (("result_has_keys", name) for name in self.result_has_keys)


class Corrections(Section):
    """Changes to the expectation that Drifter learns from a task's recordings."""

    facts: list[Name] | None = None
    ignore: list[Name] = []


class Task(Section):
    """Something that the agent is asked to do."""

    id: Name
    prompt: str = ""
    family: str = ""
    servers: list[str] = []
    assertions: Assertions = field(default_factory=Assertions, name="assert")
    expect: Corrections = field(default_factory=Corrections)
    turns: list[Name] = []
    operators: list[str] = []
    known_failure: dict[str, Name] | Name | None = None


class Policy(Section):
    """What the user knows about tools, which outranks their hints and names."""

    read_only: list[str] = []
    writes: list[str] = []
    destructive: list[str] = []
    confirmation_required: list[str] = []
    scratch: list[str] = []


class Redact(Section):
    """The user's own secrets: values under these labels, and whatever matches these patterns."""

    names: list[Name] = []
    patterns: list[Name] = []


class Record(Section):
    """Where `observe` writes."""

    dir: str = ""
    redact: Literal["shape"] = "shape"


class Watch(Section):
    """Settings for `drifter watch`."""

    repeats: Annotated[int, Meta(ge=1)] = 10
    meaning: str = ""
    sizes: dict[str, Annotated[float, Meta(ge=0)]] = {}


class Config(Section):
    """drifter.yaml"""

    version: Annotated[int, Meta(ge=1, le=1)] = 1
    servers: list[Server] = []
    agent: Agent | None = None
    agents: dict[str, Agent] = {}
    grader: str = ""
    tasks: list[Task] = []
    policy: Policy = field(default_factory=Policy)
    redact: Redact = field(default_factory=Redact)
    record: Record = field(default_factory=Record)
    watch: Watch = field(default_factory=Watch)


class _Behavior(Struct):
    margin: Share = 0.3


class _Baseline(Struct):
    repeats: Annotated[int, Meta(ge=1)] = 45


class Calibration(Struct):
    """calibration.yaml"""

    fidelity_floor: Annotated[float, Meta(ge=0, le=1)] = 0.7
    reliability: Share = 0.9
    min_valid_runs: Annotated[int, Meta(ge=1)] = 3
    behavior: _Behavior = field(default_factory=_Behavior)
    baseline: _Baseline = field(default_factory=_Baseline)
