"""Whose doing it is that a call came to nothing: the agent's, or that of a gap in the recordings."""

from collections.abc import Iterator

from drifter.evaluate.faults import AnyFault, IgnoredChange, Lookalike, Rejected, WrongArgument
from drifter.evaluate.reads import Read, is_means, reads_of
from drifter.evaluate.targets import path_of, shown, targets_of, tool_of, values_of
from drifter.trace.run import Run, Step


def gaps_in(run: Run) -> list[int]:
    """The steps that had no answer through no evident mistake of the agent's."""
    return [
        index
        for index, step in enumerate(run.steps)
        if step.status == "miss" and not (step.lookalike or step.dropped or step.declined)
    ]


def is_put_right(steps: list[Step], index: int) -> bool:
    """Whether a call that was rejected, or was outdated, was made properly later.

    For a tool that never existed, any call that is taken will do.
    """
    wrong = steps[index]
    for step in steps[index + 1 :]:
        is_taken = step.status not in ("rejected", "injected") and not step.dropped
        if is_taken and (tool_of(step) == tool_of(wrong) or not wrong.known):
            return True
    return False


def mistakes(run: Run) -> Iterator[AnyFault]:
    """Calls that the agent got wrong and left so. They explain a shortfall, and no gap excuses it then."""
    for index, step in enumerate(run.steps):
        if step.lookalike:
            yield Lookalike(step.tool)
        elif (step.status == "rejected" or step.dropped) and not is_put_right(run.steps, index):
            if step.stale:
                yield IgnoredChange(step.tool, step.server, step.stale[0])
            else:
                yield Rejected(step.called or step.tool, step.note)


def wrong_reads(run: Run, agreed: frozenset[Read], examples: list[Run]) -> Iterator[AnyFault]:
    """A read for another id or choice, in place of one that every recording makes. Beside it, it is an extra read."""
    missed = [step for step in run.steps if step.status == "miss" and is_means(step) and not step.unmapped]
    if not missed:
        return
    for tool, target in sorted(agreed - reads_of(run), key=lambda read: read.order):
        tried = [step for step in run.steps if tool_of(step) == tool]
        if target is None or any(target in targets_of(step) for step in tried):
            continue
        recorded = (step for one in examples for step in one.steps if tool_of(step) == tool)
        example = next((step for step in recorded if target in targets_of(step)), None)
        for step in (step for step in missed if example and tool_of(step) == tool):
            ids = {path_of(step, path) for path, role in step.roles.items() if role == "id"}
            others = [one for one in targets_of(step) if one.path == target.path and one.path in ids]
            if (
                example
                and others
                and not _is_abbreviation(values_of(example).get(target), values_of(step).get(others[0]))
            ):
                yield WrongArgument(tool.name, shown(example, [target]), shown(step, others))


def _is_abbreviation(first: object, second: object) -> bool:
    """Or another letter case."""
    if not (isinstance(first, str) and isinstance(second, str)):
        return False
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    return shorter == longer or (
        len(shorter) > 3 and longer.startswith(shorter) and not longer[len(shorter) :].isdigit()
    )
