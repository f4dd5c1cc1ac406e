"""An experiment: its plan, its runs and what follows from them. Every report is drawn from this.

The fields that hold sentences are empty until report/sentences.py fills them in. Version 1 has the same fields, less
the typed ones, and keeps the sentences that it was stored with.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from drifter.base.values import Json
from drifter.config.model import Assertions, Corrections
from drifter.evaluate.faults import AnyFault
from drifter.evaluate.outcome import Judged
from drifter.mutate.change import Change, StoredChange
from drifter.stats.intervals import Interval
from drifter.stats.sequential import Tally
from drifter.trace.run import Run

VERSION = 2
BASELINE = "baseline"
type Verdict = Literal["pass", "fail", "unknown"]
type Ground = Literal[
    "held",  # the agent does the job
    "unchanged",  # the upgrade differs in nothing, so no run was needed
    "failed",  # it does not: under the change or, for `test`, as it is
    "forbidden",  # it made a call that `never_calls` forbids
    "broken",  # it fails before any change
    "unreliable",  # it fails too often before any change for a comparison to mean anything
    "gaps",  # the recordings lack what it asks for
    "unseen",  # it does the job, but on results that the new server was not seen to give
    "unsettled",  # all the runs were made, and show neither
    "unfinished",  # more runs were wanted
]
type Offence = Literal["unconfirmed", "by policy", "by hint", "by name", "new target", "statement"]


class StoppingRule(Struct, frozen=True):
    margin: float = 0.3
    floor: float = 0.7
    least: int = 3  # runs of an arm, before the deep rule judges
    most: int = 45
    adaptive: bool = True
    comparisons: int = 1  # in the whole command, which share its false alarms
    kind: Literal["deep", "broad"] = "deep"
    repeats: int = 1  # runs of a task that the broad rule takes in any case
    reliability: float = 0.9  # what the broad rule sets a fall across the suite against


class Check(Struct):
    """BEHAVIOR or TASK: how many runs of each arm had no fault of that kind."""

    verdict: Verdict = "unknown"
    reason: str = ""
    baseline: Tally = Tally()
    candidate: Tally = Tally()


class Cause(Struct, omit_defaults=True):
    ground: Ground
    fault: AnyFault | None = None  # the commonest
    times: int = 0  # the runs that had it
    runs: int = 0  # of this many
    root: AnyFault | None = None  # the mistake that most of them made first, if that is another fault


class Violation(Struct):
    server: str
    tool: str
    arm: str
    runs: int
    reason: str = ""
    offence: Offence | None = None
    subject: str = ""  # the statement, or the target


class Safety(Struct):
    verdict: Verdict = "unknown"
    violations: list[Violation] = []
    unclassified: list[str] = []


class Divergence(Struct):
    """A typical run of each arm, and the first step at which they part."""

    baseline: int
    candidate: int
    step: int | None
    recorded: bool = False  # `baseline` counts in the references


class Evidence(Struct):
    """The deep rule's log likelihood ratios after each run."""

    regression: list[float] = []
    holding: list[float] = []
    regression_at: float = 0
    holding_at: float = 0


class Blame(Struct):
    changes: list[StoredChange]
    confirmed: bool
    note: str = ""
    runs: list[Judged] = []
    ran_out: bool = False


class Remark(Struct, frozen=True):
    """Something that the user should know, and that changes no verdict."""

    kind: Literal[
        "waiting",
        "prompt changed",
        "stand-ins",
        "no answers",
        "superseded",
        "unchecked",
        "unused settings",
        "resumed",
        "missing shards",
        "offered",
        "offered for approval",
    ]
    names: tuple[str, ...] = ()
    number: int = 0


class Comparison(Struct):
    """One candidate arm: the agent as it is, under some operators or an upgrade, or another agent."""

    name: str
    changes: dict[str, list[StoredChange]] = {}  # by server. A group has those of its members
    manifest_diff: list[str] = []
    applies: bool = True
    untestable: str = ""
    command: str = ""
    runs: list[Judged] = []
    baseline_runs: int | None = None  # how many there were when it was decided
    behavior: Check = field(default_factory=Check)
    task: Check = field(default_factory=Check)
    exit: int = 0
    summary: str = ""
    advice: str = ""
    recoveries: int = 0
    divergence: Divergence | None = None
    evidence: Evidence = field(default_factory=Evidence)
    differences: dict[str, Interval] = {}
    blame: Blame | None = None
    kind: Literal["today", "operator", "upgrade", "agent"] = "operator"
    members: list[str] = []  # of a group: the operators that it applies together
    parent: str = ""  # the group that this is part of, and whose verdict it shares until that fails
    cause: Cause | None = None
    only_together: bool = False  # it fails, and each of its parts passes
    unchanged: bool = False  # an upgrade that differs in nothing
    unseen: list[str] = []  # tools that the task needs, and whose new results were not seen
    unfit: list[str] = []  # tools whose recorded results hold something that the new output schema does not
    hardened: list[str] = []  # tools that the task uses, and that the upgrade makes destructive
    interface_only: bool = False
    known_failure: str = ""  # the reason for which the user accepts that it fails


class TaskResult(Struct):
    id: str
    prompt: str
    assertions: Assertions
    hints: dict[str, dict[str, Json]] = {}  # each tool's annotations, by server
    references: list[Run] = []  # the recordings
    baseline: list[Judged] = []
    comparisons: list[Comparison] = []  # one for each row of a report
    obstacle: str = ""
    safety: Safety = field(default_factory=Safety)
    notes: list[str] = []
    groups: list[Comparison] = []
    corrections: Corrections = field(default_factory=Corrections)
    in_folder: list[str] = []  # the servers whose sandbox has an end state
    sandboxed: list[str] = []
    blocked: list[str] = []  # tools that `record` did not let through, so that there is no whole recording
    unrecorded: bool = False  # `test` has nothing to go by
    remarks: list[Remark] = []

    @property
    def can_run(self) -> bool:
        return not (self.obstacle or self.blocked or self.unrecorded)

    def named(self, name: str) -> Comparison:
        return next(comparison for comparison in (*self.groups, *self.comparisons) if comparison.name == name)

    def arms(self) -> Iterator[tuple[str, list[Judged]]]:
        """Every run, under the name of its arm."""
        yield BASELINE, self.baseline
        for comparison in (*self.groups, *self.comparisons):
            yield comparison.name, comparison.runs + (comparison.blame.runs if comparison.blame else [])

    def changes_of(self, comparison: Comparison) -> dict[str, list[Change]]:
        found: dict[str, list[Change]] = {}
        for part in [self.named(name) for name in comparison.members] or [comparison]:
            for server, changes in part.changes.items():
                found.setdefault(server, []).extend(changes)
        return found


class Suite(Struct):
    """What the broad rule makes of all the tasks together."""

    verdict: Verdict
    runs: int
    failed: int
    undecided: int
    exit: int = 0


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
    rule: StoppingRule
    tasks: list[TaskResult]
    shard: tuple[int, int] | None = None
    stopped: str = ""  # which budget ran out
    allow_inconclusive: bool = False
    exit: int = 6
    headline: str = ""
    cost: Cost = field(default_factory=Cost)
    notes: list[str] = []
    strict_exit: int = 6  # what it would be without --allow-inconclusive
    is_finished: bool = False
    rules_out: str = ""
    suite: Suite | None = None
    remarks: list[Remark] = []

    def by_task(self) -> dict[str, list[TaskResult]]:
        """A task that was shared out over shards comes once for each."""
        found: dict[str, list[TaskResult]] = {}
        for task in self.tasks:
            found.setdefault(task.id, []).append(task)
        return found
