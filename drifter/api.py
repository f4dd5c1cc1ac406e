"""Drifter from Python. Each function finds drifter.yaml as the commands do, and raises UsageError where they exit 4."""

import contextlib
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from drifter.base.errors import Exit, UsageError, choose, suggest
from drifter.config.project import Project, load
from drifter.evaluate.experiment import run_experiment
from drifter.evaluate.function import Function, Job
from drifter.evaluate.harness import Harness
from drifter.evaluate.plan import make_plan
from drifter.evaluate.result import Result
from drifter.evaluate.setting import Options
from drifter.replay.replayer import Replayer
from drifter.serve.server import Stage
from drifter.serve.standalone import patches_for
from drifter.setup.recording import Consent, Recorded, Recorder, servers_to_record
from drifter.sources.recordings import open_library, sources_to_serve
from drifter.trace.run import Step

__all__ = ["Exit", "Job", "ReplayServer", "Result", "UsageError", "assert_survives", "record", "replay", "run"]

File = str | os.PathLike[str]


def _project(config: File | None, *, required: bool = False) -> Project:
    return load(None if config is None else os.fspath(config), required=required)


def record(
    agent: Function | None = None,
    *,
    task: str | None = None,
    server: str | None = None,
    repeats: int | None = None,
    allow_writes: bool = False,
    timeout: float = 300,
    config: File | None = None,
) -> Recorded:
    """Run the agent against the live servers and add what it saw to the task's fixture."""
    project, options = _project(config, required=True), Options(repeats=repeats, timeout=timeout)
    chosen, player = project.task(task), agent or project.agent()
    launches = servers_to_record(project, chosen, server, player)
    recorder = Recorder(project, chosen, player, launches, Consent(project, allow_writes))
    return recorder.record(options.repeats, options.timeout)


class Keywords(TypedDict, total=False):
    """The options of `drifter run` that have the same names."""

    task: str | None
    server: str | None
    against: File | None
    blame: bool
    seed: int
    repeats: int | None
    timeout: float
    budget: int | None
    jobs: int
    config: File | None


def run(agent: Function | None = None, *operators: str, **keywords: Unpack[Keywords]) -> Result:
    """The experiment of `drifter run`, with no question asked. Without `agent`, the config's is used."""
    for name in keywords.keys() - Keywords.__optional_keys__:
        raise TypeError(f"There is no keyword `{name}`. {suggest(name, Keywords.__optional_keys__)}")
    given: dict[str, Any] = dict(keywords)
    project, task, against = _project(given.pop("config", None)), given.pop("task", None), given.pop("against", None)
    given |= {"tasks": [task] if task else [], "against": against and os.fspath(against)}
    return run_experiment(make_plan(project, Options(operators=operators, agent=agent, fresh=True, **given)))


def assert_survives(agent: Function | None = None, *operators: str, **keywords: Unpack[Keywords]) -> Result:
    """Raises AssertionError, with the whole report, unless the run gives evidence that nothing broke."""
    __tracebackhide__ = True
    result = run(agent, *operators, **keywords)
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
    library = open_library(project, sources_to_serve(project, [os.fspath(one) for one in fixtures], [], task))
    replayer = Replayer(library, patches_for(library, library.manifests, operator, seed))
    stage = Stage(replayer, steps.append, failures.append)
    servers = {name: stage.connect(name) for name in library.manifests}
    with Harness(project.folders) as harness, harness.offering(servers) as urls:
        yield ReplayServer(urls, steps)
    if failures:
        raise failures[0]
