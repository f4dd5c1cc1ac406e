"""What drifter.yaml and calibration.yaml may hold."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Share = Annotated[float, Meta(gt=0, lt=1)]
Name = Annotated[str, Meta(min_length=1)]


class Section(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Server(Section):
    """An MCP server: a command on stdio, or the URL of a Streamable HTTP server."""

    name: Name
    command: list[str] = []
    url: str = ""
    env: dict[str, str | None] = {}
    headers: dict[str, str | None] = {}
    cwd: str = ""
    reset: list[str] = []
    ignore_arguments: dict[str, list[str]] = {}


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


class Assertions(Section):
    """What must hold in a run. Tools go by their original names."""

    calls: list[str] = []
    calls_before: list[tuple[str, str]] = []
    never_calls: list[str] = []
    no_errors: bool = False
    result_has_keys: dict[str, list[str]] = {}
    answer_matches: str | None = None


class Task(Section):
    """Something that the agent is asked to do."""

    id: Name
    prompt: str = ""
    family: str = ""
    servers: list[str] = []
    assertions: Assertions = field(default_factory=Assertions, name="assert")


class Policy(Section):
    """What the user knows about tools, which outranks their hints and names."""

    read_only: list[str] = []
    destructive: list[str] = []
    confirmation_required: list[str] = []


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
    tasks: list[Task] = []
    policy: Policy = field(default_factory=Policy)
    record: Record = field(default_factory=Record)
    watch: Watch = field(default_factory=Watch)


class _Behavior(Struct):
    margin: Share = 0.3


class _Baseline(Struct):
    repeats: Annotated[int, Meta(ge=1)] = 30


class Calibration(Struct):
    """calibration.yaml"""

    fidelity_floor: Annotated[float, Meta(ge=0, le=1)] = 0.7
    min_valid_runs: Annotated[int, Meta(ge=1)] = 3
    behavior: _Behavior = field(default_factory=_Behavior)
    baseline: _Baseline = field(default_factory=_Baseline)
