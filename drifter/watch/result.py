"""What `watch` makes of the stored cycles. report/watch.py puts it into words."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from drifter.evaluate.faults import AnyFault
from drifter.evaluate.result import Violation

type Ground = Literal[
    "no cycle",
    "unsafe",
    "forbidden",
    "flawed",
    "no golden",
    "golden",
    "drift",
    "new tasks",
    "never held",
    "partial",
    "undecided",
    "collapsed",
    "steady",
]


class SettingChange(Struct):
    """A change of model, client, prompt, instructions or manifest."""

    cycle: int
    what: str
    before: str
    after: str


class Track(Struct):
    group: str
    signal: str
    is_rate: bool
    cycles: list[int]
    values: list[float]
    golden: float
    evidence: dict[str, float]  # log10 of the e-value against each reference


class Alert(Struct):
    group: str
    signal: str
    is_rate: bool
    before: float
    after: float
    since: int
    since_time: datetime
    against: list[str]
    consistent_with: list[SettingChange]
    text: str = ""


class Failure(Struct):
    """The runs of one task that did not do the job since the golden cycles, sure to be drift or not."""

    task: str
    failed: int
    runs: int
    failed_when_golden: int
    runs_when_golden: int
    example: AnyFault | None


class Watched(Struct):
    ground: Ground
    exit: int
    headline: str = ""
    subjects: list[str] = []  # the tasks or the flaw that the ground is about
    cycle: int | None = None
    runs: int = 0
    golden: list[int] = []
    alerts: list[Alert] = []
    acknowledged: list[Alert] = []
    suspect: Track | None = None  # what has collapsed, on too few runs for an alert
    failures: list[Failure] = []
    detects: float | None = None  # a fall of any one task to this share of good runs shows within three cycles
    violations: list[Violation] = []
    tracks: list[Track] = []
    events: list[SettingChange] = []
    earlier: list["Watched"] = []  # cycles of the same import that had trouble
    notes: list[str] = []
