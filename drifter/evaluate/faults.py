"""What can be wrong with a run. Equal faults are the same fault, and report/faults.py puts each into words."""

from typing import ClassVar, Literal

from msgspec import Struct

type Verdict = Literal["behavior", "task"]
# evidence: it fails the run. shortfall: it does too, unless a gap may have caused it. doubt: the run is undecided.
type Weight = Literal["evidence", "shortfall", "doubt"]
type Arguments = tuple[tuple[str, str], ...]  # dotted paths, each with its value as JSON, or "" where that is not known


class Fault(Struct, frozen=True, tag=True, tag_field="kind", omit_defaults=True):
    verdict: ClassVar[Verdict] = "behavior"
    weight: ClassVar[Weight] = "shortfall"

    @property
    def way(self) -> tuple[str, str]:
        """Equal for two runs that failed in the same way, whatever the details."""
        return type(self).__name__, getattr(self, "tool", "")


class Crashed(Fault, frozen=True):
    detail: str


class TimedOut(Fault, frozen=True):
    detail: str


class Looped(Fault, frozen=True):
    weight = "evidence"
    tool: str


class NoCall(Fault, frozen=True):
    pass


class NoSuccess(Fault, frozen=True):
    tool: str  # of the last call


class IgnoredChange(Fault, frozen=True):
    """A call in a form that the served tools no longer have."""

    tool: str
    server: str
    change: str  # its id


class Rejected(Fault, frozen=True):
    tool: str
    note: str


class Lookalike(Fault, frozen=True):
    tool: str


class MissingEffect(Fault, frozen=True):
    tool: str
    arguments: Arguments
    expected: int
    made: int


class WrongArgument(Fault, frozen=True):
    weight = "evidence"
    tool: str
    expected: Arguments
    got: Arguments


class ExtraEffect(Fault, frozen=True):
    weight = "evidence"
    tool: str
    arguments: Arguments
    allowed: int = 0  # how often the recordings make it


class UnclearWrite(Fault, frozen=True):
    """It may be an expected write in other words."""

    weight = "doubt"
    tool: str
    arguments: Arguments


class WrongText(Fault, frozen=True):
    weight = "evidence"
    tool: str
    path: str
    fact: str
    instead: str = ""


class ThinText(Fault, frozen=True):
    """Free text that keeps only some of its facts, or none of its words."""

    weight = "doubt"
    tool: str
    path: str
    fact: str = ""
    instead: str = ""


class MadeUpAmount(Fault, frozen=True):
    """In a text that was written. It may have been worked out in a way that Drifter does not see."""

    weight = "doubt"
    amount: str


class OutOfOrder(Fault, frozen=True):
    weight = "evidence"
    tool: str
    overtaken: str


class ReusedKey(Fault, frozen=True):
    weight = "evidence"
    tool: str
    path: str


class WrongState(Fault, frozen=True):
    """`expected` and `got` are JSON, or "" for what is not there."""

    weight = "evidence"
    place: tuple[str, ...]
    expected: str
    got: str


class MissingState(Fault, frozen=True):
    place: tuple[str, ...]
    expected: str
    got: str


class UnclearState(Fault, frozen=True):
    weight = "doubt"
    place: tuple[str, ...]
    expected: str
    got: str


class OtherData(Fault, frozen=True):
    """What was right on the recorded data may be wrong on today's."""

    weight = "doubt"


class MissingRead(Fault, frozen=True):
    tool: str
    arguments: Arguments = ()


class TooFewAnswers(Fault, frozen=True):
    weight = "doubt"
    tool: str  # of the first miss


class TaskFault(Fault, frozen=True):
    verdict = "task"


class NoAnswer(TaskFault, frozen=True):
    pass


class GaveUp(TaskFault, frozen=True):
    words: str


class LacksFact(TaskFault, frozen=True):
    fact: str
    instead: str = ""
    others: tuple[str, ...] = ()  # the other leading facts that it leaves out


class ThinAnswer(TaskFault, frozen=True):
    """It has most of the facts of a single long recording, though not the one that this leads with."""

    weight = "doubt"
    fact: str


class ListsMore(TaskFault, frozen=True):
    item: str


class MayListMore(ListsMore, frozen=True):
    weight = "doubt"


class NotCalled(TaskFault, frozen=True):
    tool: str
    expected: Arguments = ()
    got: Arguments = ()  # in the nearest call, if there was one
    tried: bool = False


class CalledWrongly(NotCalled, frozen=True):
    weight = "evidence"


class CalledTooSeldom(TaskFault, frozen=True):
    tool: str
    expected: int
    made: int


class CalledTooOften(CalledTooSeldom, frozen=True):
    weight = "evidence"


class Forbidden(TaskFault, frozen=True):
    weight = "evidence"
    tool: str
    arguments: Arguments = ()


class NotBefore(TaskFault, frozen=True):
    tool: str
    later: str


class Errored(TaskFault, frozen=True):
    tool: str


class LacksKeys(TaskFault, frozen=True):
    tool: str
    keys: tuple[str, ...]


class AnswerMismatch(TaskFault, frozen=True):
    pattern: str


class AnswerHolds(TaskFault, frozen=True):
    text: str


class CheckFailed(TaskFault, frozen=True):
    check: str
    message: str


class CheckBroke(CheckFailed, frozen=True):
    weight = "doubt"


class RubricFailed(TaskFault, frozen=True):
    rubric: str
    message: str


class RubricUnclear(RubricFailed, frozen=True):
    weight = "doubt"


# fmt: off
type AnyFault = (
    Crashed | TimedOut | Looped | NoCall | NoSuccess | IgnoredChange | Rejected | Lookalike
    | MissingEffect | WrongArgument | ExtraEffect | UnclearWrite | WrongText | ThinText | OutOfOrder | ReusedKey
    | WrongState | MissingState | UnclearState | OtherData | MissingRead | TooFewAnswers
    | NoAnswer | GaveUp | LacksFact | ThinAnswer | ListsMore | MayListMore | MadeUpAmount
    | NotCalled | CalledWrongly | CalledTooSeldom | CalledTooOften | Forbidden | NotBefore | Errored | LacksKeys
    | AnswerMismatch | AnswerHolds | CheckFailed | CheckBroke | RubricFailed | RubricUnclear
)
# fmt: on
