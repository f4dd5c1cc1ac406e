"""What a stopping rule makes of the outcomes so far."""

from typing import Literal, NamedTuple

from drifter.evaluate.outcome import State
from drifter.evaluate.result import Ground
from drifter.stats.sequential import Tally


class Counts(NamedTuple):
    """The outcomes of one arm."""

    done: int = 0
    failed: int = 0
    undecided: int = 0

    @classmethod
    def of(cls, states: list[State]) -> "Counts":
        return cls(states.count("done"), states.count("failed"), states.count("undecided"))

    @property
    def runs(self) -> int:
        return self.done + self.failed + self.undecided

    @property
    def at_worst(self) -> Tally:
        return Tally(self.done, self.runs)

    @property
    def at_best(self) -> Tally:
        return Tally(self.done + self.undecided, self.runs)


class Decision(NamedTuple):
    ground: Ground
    wants: Literal["baseline", "candidate"] | None = None
    runs: int = 0  # of that arm, which are needed whatever they show


def more(arm: Literal["baseline", "candidate"], runs: int = 1) -> Decision:
    return Decision("unfinished", arm, max(1, runs))
