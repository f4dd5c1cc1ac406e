"""Drifter from Python. Each function finds drifter.yaml as the commands do, and raises UsageError where they exit 4."""

import contextlib
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from drifter.base.errors import Exit, UsageError, choose
from drifter.config.project import Project, load
from drifter.evaluate.experiment import run_experiment
from drifter.evaluate.function import Function, Job
from drifter.evaluate.harness import Harness
from drifter.evaluate.plan import make_plan
from drifter.evaluate.result import Result
from drifter.evaluate.setting import Options
from drifter.replay.replayer import Replayer
from drifter.report import terminal
from drifter.report.experiment import experiment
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
    repeats: int | None = None,
    allow_writes: bool = False,
    timeout: float = 300,
    config: File | None = None,
) -> Recorded:
    """Run the agent against the live servers and add what it saw to the task's fixture."""
    project = _project(config, required=True)
    chosen, player = project.task(task), agent or project.agent()
    launches = servers_to_record(project, chosen, None, player)
    return Recorder(project, chosen, player, launches, Consent(project, allow_writes)).record(repeats, timeout)


def run(
    agent: Function | None = None,
    *operators: str,
    task: str | None = None,
    against: File | None = None,
    blame: bool = False,
    seed: int = 0,
    repeats: int | None = None,
    timeout: float = 300,
    budget: int | None = None,
    jobs: int = 1,
    config: File | None = None,
) -> Result:
    """The experiment of `drifter run`, with no question asked. Without `agent`, the config's is used."""
    options = Options(
        [task] if task else [], operators=operators, against=os.fspath(against) if against else None, agent=agent
    )
    options.blame, options.seed, options.repeats, options.fresh = blame, seed, repeats, True
    options.timeout, options.budget, options.jobs = timeout, budget, jobs
    return run_experiment(make_plan(_project(config), options))


def assert_survives(
    agent: Function | None = None, *operators: str, task: str | None = None, seed: int = 0, config: File | None = None
) -> Result:
    """Raises AssertionError, with the whole report, unless the run gives evidence that nothing broke."""
    __tracebackhide__ = True
    result = run(agent, *operators, task=task, seed=seed, config=config)
    if result.exit != Exit.OK:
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
    patches = {
        name: patch for one in library.manifests for name, patch in patches_for(library, one, operator, seed).items()
    }
    stage = Stage(Replayer(library, patches), steps.append, failures.append)
    with (
        Harness(project.folders) as harness,
        harness.offering({name: stage.connect(name) for name in library.manifests}) as urls,
    ):
        yield ReplayServer(urls, steps)
    if failures:
        raise failures[0]
