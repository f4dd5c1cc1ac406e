"""Reads are a means, and count only where nothing else shows the outcome."""

from collections.abc import Iterator
from typing import NamedTuple

from drifter.classify import names
from drifter.evaluate.faults import AnyFault, MissingRead
from drifter.evaluate.targets import Target, ToolId, shown, targets_of, tool_of
from drifter.trace.run import Run, Step


class Read(NamedTuple):
    """That a tool was called at all, or with one value."""

    tool: ToolId
    target: Target | None = None

    @property
    def order(self) -> tuple[bool, ToolId, tuple[str, ...]]:
        """Tools before their arguments, since that a tool was not called is the plainer thing to say."""
        return self.target is not None, self.tool, self.target or ()


def is_means(step: Step) -> bool:
    return not step.writes or step.wayfinding


def reads_of(run: Run) -> frozenset[Read]:
    """One that missed was not made: the agent learned nothing from it."""
    made = (step for step in run.steps if is_means(step) and step.answered and not names.is_scratch(step.tool))
    return frozenset(Read(tool_of(step), target) for step in made for target in (None, *targets_of(step)))


def agreed(references: list[Run]) -> frozenset[Read]:
    return frozenset.intersection(*map(reads_of, references)) if references else frozenset()


def faults(expected: frozenset[Read], run: Run, examples: list[Run]) -> Iterator[AnyFault]:
    if lacking := expected - reads_of(run):
        yield missing(min(lacking, key=lambda read: read.order), examples)


def missing(read: Read, examples: list[Run]) -> MissingRead:
    for step in (step for run in examples for step in run.steps if read.target):
        if read.target and tool_of(step) == read.tool and read.target in targets_of(step):
            return MissingRead(read.tool.name, shown(step, [read.target]))
    return MissingRead(read.tool.name)
