"""A task's course: what its reference runs have in common, and where a run leaves it."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from drifter.base.text import clip, quoted
from drifter.trace.run import Run, Step

NEARLY_ALL = 0.9

Target = tuple[str, str]  # the dotted path of an argument, and the token of its value
Tool = tuple[str, str]  # a server and a name
Write = tuple[Tool, frozenset[Target]]
Read = tuple[Tool, Target | None]


class Profile(NamedTuple):
    """All of a run that its course depends on."""

    writes: frozenset[tuple[Write, int]]
    reads: frozenset[Read]
    ended: bool  # normally, and having made a call
    flaw: str | None  # what puts it off any course


def profile_of(run: Run, floor: float, *, needs_calls: bool = True) -> Profile:
    steps = [step for step in run.steps if step.status != "injected"]
    writes = Counter(
        ((step.server, step.tool), frozenset(step.targets.items()))
        for step in steps
        if step.writes and step.status == "ok"
    )
    made = [step for step in steps if not step.writes and step.status != "rejected"]
    reads = frozenset(((step.server, step.tool), one) for step in made for one in (None, *step.targets.items()))
    ended = run.ending == "finished" and (bool(steps) or not needs_calls)
    return Profile(frozenset(writes.items()), reads, ended, _flaw(run, steps, floor, ended))


def is_recovery(steps: list[Step], index: int) -> bool:
    """Whether a rejected call was put right later. For a tool that never existed, any call that is answered will do."""
    rejected = steps[index]
    later = (step for step in steps[index + 1 :] if step.status not in ("rejected", "injected"))
    same = ((step.server, step.tool) == (rejected.server, rejected.tool) or not rejected.known for step in later)
    return rejected.status == "rejected" and any(same)


def _flaw(run: Run, steps: list[Step], floor: float, ended: bool) -> str | None:
    counted = [step for index, step in enumerate(steps) if step.status != "rejected" or not is_recovery(steps, index)]
    for step in counted:
        if step.dropped:
            return f"`{step.tool}` was given an outdated argument, which a server ignores"
        if step.lookalike:
            return f"the look-alike `{step.tool}` was called"
        if step.status == "rejected":
            return f"`{step.called or step.tool}` was rejected ({clip(step.note, 160)})"
    if not ended:
        return f"the agent failed: {run.detail}" if run.ending != "finished" else "the agent made no tool call"
    missed = [step for step in counted if not step.answered]
    if write := next((step for step in missed if step.writes), None):
        return f"`{write.tool}` was called in a way that was never recorded"
    if counted and 1 - len(missed) / len(counted) < floor - 1e-9:
        return f"too many calls had no recorded answer, the first to `{missed[0].tool}`"
    return None


class Course(Struct, frozen=True):
    stable: dict[Tool, frozenset[Target]]
    times: dict[Write, tuple[int, int]]  # how often most references make a write, and how often any does
    reads: frozenset[Read]

    def departure(self, run: Profile) -> str | None:
        """Why the run is off course, if it is."""
        if run.flaw:
            return run.flaw
        made = _signatures(run, self.stable)
        for write, (least, _) in sorted(self.times.items(), key=lambda item: item[0][0]):
            if made[write] < least:
                return _too_few(write, made)
        for write, times in sorted(made.items(), key=lambda item: item[0][0]):
            if times > (most := self.times.get(write, (0, 0))[1]):
                return f"`{write[0][1]}` was called {'more often than' if most else 'unlike'} in any reference run"
        lacking = self.reads - run.reads
        return missing_read(min(lacking, key=lambda read: (read[1] is not None, read[0], read[1]))) if lacking else None


def missing_read(read: Read) -> str:
    (_, name), target = read
    return f"`{name}` was not called" + (f" with the usual `{target[0]}`" if target else "")


def _too_few(write: Write, made: Counter[Write]) -> str:
    tool, targets = write
    if made[write]:
        return f"`{tool[1]}` was called less often than usual"
    others = [found for other, found in made if other == tool]
    if not others or not targets - others[0]:
        return f"`{tool[1]}` was not called"
    return f"`{tool[1]}` was not called with the usual {quoted(sorted(path for path, _ in targets - others[0]))}"


def _signatures(run: Profile, stable: dict[Tool, frozenset[Target]]) -> Counter[Write]:
    made = Counter[Write]()
    for (tool, targets), times in run.writes:
        made[tool, targets & stable.get(tool, frozenset())] += times
    return made


def learn(references: Iterable[Profile]) -> Course:
    return _learn(frozenset(Counter(run for run in references if run.ended).items()))


@lru_cache(maxsize=256)
def _learn(runs: frozenset[tuple[Profile, int]]) -> Course:
    total = sum(times for _, times in runs)
    callers, targets, reads = Counter[Tool](), Counter[tuple[Tool, Target]](), Counter[Read]()
    for run, times in runs:
        for tool in {tool for (tool, _), _ in run.writes}:
            callers[tool] += times
        for pair in {(tool, target) for (tool, found), _ in run.writes for target in found}:
            targets[pair] += times
        for read in run.reads:
            reads[read] += times
    steady = [pair for pair, seen in targets.items() if seen >= max(NEARLY_ALL * callers[pair[0]], min(2, total))]
    stable = {tool: frozenset(target for owner, target in steady if owner == tool) for tool in callers}
    counts: dict[Write, list[int]] = {}
    for run, times in runs:
        for write, made in _signatures(run, stable).items():
            counts.setdefault(write, []).extend([made] * times)
    usual = {
        write: (sorted([0] * (total - len(made)) + made)[(total - 1) // 2], max(made)) for write, made in counts.items()
    }
    return Course(stable, usual, frozenset(read for read, seen in reads.items() if seen >= NEARLY_ALL * total))


def held_out(references: list[Profile], runs: list[Profile]) -> list[str | None]:
    """Each run's departure from a course that was learned without it."""
    places = {run: index for index, run in enumerate(runs)}  # equal runs have equal courses
    found = {run: learn([*references, *runs[:n], *runs[n + 1 :]]).departure(run) for run, n in places.items()}
    return [found[run] for run in runs]
