"""`drifter record --missed`: filling the gaps of the last experiment from the live servers, with no agent run.

Each run that had a gap is played again from its stored calls, with the real servers taking over at its first miss.
"""

from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from drifter.base.errors import Exit, UsageError
from drifter.config.project import Project
from drifter.corpus.shape import canonical
from drifter.evaluate.outcome import Judged
from drifter.evaluate.result import TaskResult
from drifter.experiment.references import recorded_runs
from drifter.experiment.store import stored
from drifter.fixture import store
from drifter.fixture.scrubbing import scrubbed
from drifter.live.session import LiveSession
from drifter.live.takeover import Remit, Takeover
from drifter.record.consent import Consent
from drifter.recordings.opening import library_of
from drifter.replay.library import Library
from drifter.replay.noise import without_noise
from drifter.replay.replayer import Replayer
from drifter.sandbox.pool import Pool, Sandboxes
from drifter.trace import ids
from drifter.trace.model import CALL, READ_RESOURCE, Call, Recording
from drifter.trace.run import Step


class Gaps(NamedTuple):
    task: str
    runs: list[list[Step]]  # each up to its last gap

    @property
    def requests(self) -> list[Step]:
        missed = (step for steps in self.runs for step in steps if step.status == "miss")
        return list({_key(step): step for step in missed}.values())


class Filled(Struct):
    task: str
    requests: int
    filled: int = 0
    problems: list[str] = []
    waiting: str = ""


class Fillings(Struct):
    tasks: list[Filled]
    exit: int


def gaps_of(project: Project, tasks: list[str]) -> list[Gaps]:
    """Of the latest experiment, or of the latest with each of these tasks."""
    found = []
    names: list[str | None] = [*tasks]
    for name in names or [None]:
        if (result := next(stored(project.folders, name), None)) is None:
            raise UsageError("No stored run says what was missed. Run `drifter test` first, here.")
        found += [_gaps(task) for task in result.tasks if name in (None, task.id)]
    return [gaps for gaps in found if gaps.runs]


def _gaps(task: TaskResult) -> Gaps:
    """What an unsafe or failed run sent is not for a live server. Nor is a call that was meant for an upgrade."""
    if task.safety.violations:
        return Gaps(task.id, [])
    runs = [run for _, own in task.arms() for run in own if run.outcome and run.outcome.gaps and not run.withheld]
    sequences = (_to_send(run) for run in runs)
    return Gaps(task.id, list({tuple(map(_key, steps)): steps for steps in sequences if steps}.values()))


def _to_send(run: Judged) -> list[Step]:
    assert run.outcome
    is_wrong = run.outcome.state == "failed"
    gaps = [run.steps[index] for index in run.outcome.gaps]
    fair = [step for step in gaps if not (step.unmapped or step.destroys or (step.writes and is_wrong))]
    steps = [step for step in run.steps if step.server and (step.answered or any(step is gap for gap in fair))]
    while steps and steps[-1].answered:
        steps.pop()
    return steps


def _key(step: Step) -> str:
    return canonical([step.server, step.tool, step.original_arguments])


def fill(project: Project, found: list[Gaps], consent: Consent, timeout: float) -> Fillings:
    with Pool(project) as pool:
        tasks = [_fill_task(pool, gaps, consent, timeout) for gaps in found]
    return Fillings(tasks, Exit.INCONCLUSIVE if any(task.filled < task.requests for task in tasks) else Exit.OK)


def _fill_task(pool: Pool, gaps: Gaps, consent: Consent, timeout: float) -> Filled:
    folders, report = pool.project.folders, Filled(gaps.task, len(gaps.requests))
    path, filled = folders.fixture(gaps.task), set[str]()
    if not path.exists():
        report.problems.append("the task has no fixture")
        return report
    for steps in gaps.runs:
        fixture = store.with_waiting(folders, path)
        library = library_of(pool.project, fixture)
        recording, after = _play_again(pool, library, steps, consent, timeout)
        filled |= {_key(step) for step, now in zip(steps, after, strict=True) if not step.answered and now.answered}
        report.problems += [now.note for now in after if now.status == "miss" and now.note not in report.problems]
        if any(now.store == "live" for now in after):
            added = store.add(folders, path, replace(fixture, recordings=[recording], authored=[]))
            if added.path != path:
                report.waiting = str(added.path.relative_to(folders.root))
    report.filled = len(filled)
    return report


def _play_again(
    pool: Pool, library: Library, steps: list[Step], consent: Consent, timeout: float
) -> tuple[Recording, list[Step]]:
    scrubber = library.shaper.scrubber

    def permits(call: Call) -> bool:
        return call.method != CALL or consent.permits(call, library.tools[call.server].get(call.name))

    def is_unchanged(then: Call, now: Call) -> bool:
        before, after = (without_noise(scrubber.scrub(call.result), None) for call in (then, now))
        return before == after or bool(ids.minted(before, after))

    with Sandboxes(pool) as sandboxes, LiveSession(sandboxes.connect, library.manifests, timeout) as session:
        servers = list({step.server for step in steps})
        for server in servers:
            sandboxes.reset(server)
        takeover = Takeover(session, Remit(servers, "live", permits=permits, is_unchanged=is_unchanged))
        replayer = Replayer(library, fallbacks=[takeover])
        for call in _witnesses(library, servers):
            replayer.call(call.server, call.name, scrubber.localise(call.arguments), call.method)
        after = []
        for step in steps:
            method = READ_RESOURCE if step.tool == READ_RESOURCE else CALL
            after.append(replayer.call(step.server, step.tool, scrubber.localise(step.original_arguments), method).step)
    recording = Recording(replayer.calls, answers_only=True, time=datetime.now(UTC).replace(microsecond=0))
    return scrubbed(recording, scrubber), after


def _witnesses(library: Library, servers: list[str]) -> list[Call]:
    """If the recording wrote, its earlier reads show whether the live data is back to what it was before."""
    for recording in recorded_runs(library)[:1]:
        if recording.writes:
            early = (entry for entry in recording.entries if not entry.writes_before and not entry.request.writes)
            return list({entry.request.key: entry.call for entry in early if entry.call.server in servers}.values())
    return []
