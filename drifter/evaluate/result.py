"""An experiment: its plan, its runs and what follows from them. Every report is drawn from this."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from drifter.base.values import Json
from drifter.config.model import Assertions
from drifter.mutate.change import Change
from drifter.stats.intervals import Difference
from drifter.stats.sequential import Tally
from drifter.trace.run import Run

VERSION = 1
Verdict = Literal["pass", "fail", "unknown"]


class Rule(Struct, frozen=True):
    margin: float = 0.3
    floor: float = 0.7
    least: int = 3
    most: int = 30
    adaptive: bool = True
    comparisons: int = 1


class Check(Struct):
    """BEHAVIOR or TASK: how many runs of each arm were on course, or met the assertions."""

    verdict: Verdict = "unknown"
    reason: str = ""
    baseline: Tally = Tally()
    candidate: Tally = Tally()


class Violation(Struct):
    server: str
    tool: str
    arm: str
    runs: int
    reason: str


class Safety(Struct):
    verdict: Verdict = "unknown"
    violations: list[Violation] = []
    unclassified: list[str] = []


class Divergence(Struct):
    """A typical run of each arm, and the first step at which they part."""

    baseline: int
    candidate: int
    step: int | None


class Evidence(Struct):
    """The log likelihood ratios for BEHAVIOR after each run."""

    regression: list[float] = []
    holding: list[float] = []
    regression_at: float = 0
    holding_at: float = 0


class Blame(Struct):
    changes: list[Change]
    confirmed: bool
    note: str
    runs: list[Run]


class Comparison(Struct):
    """One candidate arm against its task's baseline."""

    name: str
    changes: dict[str, list[Change]] = {}  # by server
    manifest_diff: list[str] = []
    applies: bool = True
    untestable: str = ""  # a change that the recordings cannot stand in for, which rules out a pass
    command: str = ""
    runs: list[Run] = []
    baseline_runs: int | None = None  # how many there were when it was decided
    behavior: Check = field(default_factory=Check)
    task: Check = field(default_factory=Check)
    exit: int = 0
    summary: str = ""
    advice: str = ""
    recoveries: int = 0
    divergence: Divergence | None = None
    evidence: Evidence = field(default_factory=Evidence)
    differences: dict[str, Difference] = {}
    blame: Blame | None = None


class TaskResult(Struct):
    id: str
    prompt: str
    assertions: Assertions
    hints: dict[str, dict[str, Json]] = {}  # each tool's annotations, by server
    references: list[Run] = []
    baseline: list[Run] = []
    comparisons: list[Comparison] = []
    obstacle: str = ""  # why it cannot be run at all
    safety: Safety = field(default_factory=Safety)
    notes: list[str] = []


class Cost(Struct):
    runs: int = 0
    calls: int = 0
    seconds: float = 0.0
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None


class Result(Struct):
    version: int
    id: str
    fingerprint: str  # equal for experiments with the same inputs, and so for the shards of one
    started: datetime
    rule: Rule
    tasks: list[TaskResult]
    shard: tuple[int, int] | None = None
    stopped: str = ""  # which budget ran out
    allow_inconclusive: bool = False
    exit: int = 6
    headline: str = ""
    cost: Cost = field(default_factory=Cost)
    notes: list[str] = []

    def by_task(self) -> dict[str, list[TaskResult]]:
        """A task that was shared out over shards comes once for each."""
        found: dict[str, list[TaskResult]] = {}
        for task in self.tasks:
            found.setdefault(task.id, []).append(task)
        return found
