"""Drifter from Python. Each function finds drifter.yaml as the commands do, and raises UsageError where they exit 4."""

import contextlib
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from drifter.agents.crashes import Outage
from drifter.base.errors import Exit, UsageError, choose, suggest
from drifter.config.project import Project, load
from drifter.evaluate.result import Result
from drifter.experiment.conduct import run_experiment
from drifter.experiment.function import Function, Job
from drifter.experiment.harness import Harness
from drifter.experiment.options import Options
from drifter.experiment.plan import make_plan
from drifter.experiment.verify import Verified, Verifier
from drifter.live.session import LiveSession
from drifter.live.takeover import Remit, Takeover
from drifter.mutate import change as changes
from drifter.mutate.change import Change
from drifter.mutate.subject import Subject
from drifter.record.consent import Consent
from drifter.record.recorder import Recorded, Recorder, servers_to_record
from drifter.recordings.finding import sources_to_serve
from drifter.recordings.opening import open_library
from drifter.replay.replayer import Replayer
from drifter.report import recorded, verified
from drifter.report.sentences import worded
from drifter.sandbox.pool import Pool, Sandboxes
from drifter.serve.server import Stage
from drifter.serve.standalone import patches_for
from drifter.trace.model import Call
from drifter.trace.run import Run, Step
from drifter.trace.tool import Tool

__all__ = [
    "Call",
    "Change",
    "Exit",
    "Job",
    "Outage",
    "Recorded",
    "ReplayServer",
    "Result",
    "Run",
    "Step",
    "Subject",
    "Tool",
    "UsageError",
    "Verified",
    "assert_passes",
    "assert_survives",
    "changes",
    "record",
    "replay",
    "run",
    "test",
    "verify",
]

type File = str | os.PathLike[str]


def _project(config: File | None, *, required: bool = False) -> Project:
    return load(None if config is None else os.fspath(config), required=required)


def record(
    agent: Function | None = None,
    *,
    task: str | None = None,
    server: str | None = None,
    repeats: int | None = None,
    allow_writes: bool = False,
    replace: bool = False,
    timeout: float = 300,
    config: File | None = None,
) -> Recorded:
    """Run the agent against the live servers and add what it saw to the task's fixture."""
    project, options = _project(config, required=True), Options(repeats=repeats, timeout=timeout)
    chosen, player = project.task(task), agent or project.agent()
    servers = servers_to_record(project, chosen, server, player)
    recorder = Recorder(project, chosen, player, servers, Consent(project, allow_writes))
    return recorded.worded(recorder.record(options.repeats, options.timeout, anew=replace))


class SharedKeywords(TypedDict, total=False):
    """The options of `drifter test` that have the same names."""

    task: str | None
    server: str | None
    repeats: int | None
    timeout: float
    budget: int | None
    jobs: int
    config: File | None


class Keywords(SharedKeywords, total=False):
    """Those of `drifter run`."""

    against: File | None
    interface_only: bool
    blame: bool
    quick: bool
    seed: int


def test(agent: Function | None = None, **keywords: Unpack[SharedKeywords]) -> Result:
    """`drifter test`, with no question asked. Without `agent`, the config's is used."""
    return _experiment(dict(keywords), SharedKeywords.__optional_keys__, command="test", agent=agent)


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would collect it wherever it is imported


def run(agent: Function | None = None, *operators: str, **keywords: Unpack[Keywords]) -> Result:
    """`drifter run`, in the same way."""
    return _experiment(dict(keywords), Keywords.__optional_keys__, operators=operators, agent=agent)


def _experiment(given: dict[str, Any], known: frozenset[str], **fixed: Any) -> Result:
    for name in given.keys() - known:
        raise TypeError(f"There is no keyword `{name}`. {suggest(name, known)}")
    project, task, against = _project(given.pop("config", None)), given.pop("task", None), given.pop("against", None)
    options = Options([task] if task else [], against=against and os.fspath(against), fresh=True, **fixed, **given)
    return worded(run_experiment(make_plan(project, options)))


def verify(
    new: str | None = None,
    *,
    task: str | None = None,
    server: str | None = None,
    refresh: bool = False,
    timeout: float = 60,
    config: File | None = None,
) -> Verified:
    """Send the recorded calls to the config's server, or to a new one, and compare the results."""
    options = Options([task] if task else [], server=server, timeout=timeout)
    return verified.worded(Verifier(_project(config, required=True), new, options).verify(refresh=refresh))


def assert_passes(agent: Function | None = None, **keywords: Unpack[SharedKeywords]) -> Result:
    """`test`, which raises AssertionError with the whole report unless the agent does its jobs."""
    __tracebackhide__ = True
    return _asserted(test(agent, **keywords))


def assert_survives(agent: Function | None = None, *operators: str, **keywords: Unpack[Keywords]) -> Result:
    """`run`, which raises AssertionError with the whole report unless there is evidence that nothing broke."""
    __tracebackhide__ = True
    return _asserted(run(agent, *operators, **keywords))


def _asserted(result: Result) -> Result:
    __tracebackhide__ = True
    if result.exit != Exit.OK:
        from drifter.report import terminal
        from drifter.report.experiment import experiment

        terminal.show(experiment(result), text := io.StringIO())
        raise AssertionError(text.getvalue())
    return result


@dataclass
class ReplayServer:
    urls: dict[str, str]
    steps: list[Step]  # the calls so far

    @property
    def url(self) -> str:
        return self.urls[choose("server", None, self.urls, ".urls[name]")]


@contextlib.contextmanager
def replay(
    task: str | None = None,
    *,
    operator: str | None = None,
    seed: int = 0,
    fixtures: Sequence[File] = (),
    config: File | None = None,
) -> Iterator[ReplayServer]:
    """Serve recordings over Streamable HTTP on a free loopback port, as one run."""
    project, steps, failures = _project(config), list[Step](), list[Exception]()
    library = open_library(project, sources_to_serve(project, [os.fspath(fixture) for fixture in fixtures], [], task))
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(Pool(project))
        session = stack.enter_context(LiveSession(stack.enter_context(Sandboxes(pool)).connect, library.manifests, 60))
        takeovers = [Takeover(session, Remit(servers)) for servers in pool.groups(library.manifests)]
        replayer = Replayer(library, patches_for(library, library.manifests, operator, seed), takeovers)
        stage = Stage(replayer, steps.append, failures.append)
        harness = stack.enter_context(Harness(project.folders))
        urls = stack.enter_context(harness.offering({name: stage.connect(name) for name in library.manifests}))
        yield ReplayServer(urls, steps)
    if failures:
        raise failures[0]
