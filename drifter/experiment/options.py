"""What the user asked of an experiment."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from drifter.base.errors import UsageError
from drifter.config.edit import id_for
from drifter.config.model import Task
from drifter.config.project import Project
from drifter.config.secrets import scrubber_of
from drifter.evaluate.result import Remark, StoppingRule
from drifter.experiment.harness import AnyAgent


class Options(Struct):
    tasks: Sequence[str] = ()
    command: Literal["test", "run"] = "run"
    prompt: str | None = None
    server: str | None = None
    fixtures: Sequence[str] = ()
    responses: Sequence[str] = ()
    operators: Sequence[str] = ()
    against: str | None = None
    against_agent: str | None = None
    interface_only: bool = False
    quick: bool = False
    blame: bool = False
    seed: int = 0
    repeats: int | None = None
    adaptive: bool = True
    timeout: float = 300
    budget: int | None = None
    max_wall_time: float | None = None
    jobs: int = 1
    shard: tuple[int, int] | None = None
    live_reads: bool = False
    allow_inconclusive: bool = False
    fresh: bool = False
    agent: AnyAgent | None = None  # in place of the config's

    def __post_init__(self) -> None:
        for given in (*self.tasks, *self.operators):
            if not isinstance(given, str):
                raise UsageError(f"{given!r} is not a name. Give one task as text, and each operator as an argument.")
        for name in ("repeats", "timeout", "budget", "max_wall_time", "jobs"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise UsageError(f"`{name}` must be above 0, and is {value}.")
        if self.interface_only and not self.against:
            raise UsageError("--interface-only is about an upgrade. Name one with --against.")


def chosen_tasks(project: Project, options: Options) -> list[Task]:
    """A prompt on the command line replaces the task's own, or makes a task where the config has none of that id."""
    known = {task.id: task for task in project.config.tasks}
    if options.prompt is not None:
        same = (task.id for task in known.values() if task.prompt == options.prompt)
        made_up = id_for(scrubber_of(project).redactor.text(options.prompt))
        name = options.tasks[0] if options.tasks else next(same, made_up)
        return [msgspec.structs.replace(known.get(name, Task(name)), prompt=options.prompt)]
    if not known and len(options.tasks) < 2 and (options.tasks or options.fixtures):
        return [Task(options.tasks[0] if options.tasks else "task")]
    if options.tasks:
        return [project.task(name) for name in dict.fromkeys(options.tasks)]
    return list(known.values()) or [project.task(None)]


def rule_of(project: Project, options: Options) -> tuple[StoppingRule, list[Remark]]:
    calibration, unused = project.calibration()
    rule = StoppingRule(calibration.behavior.margin, calibration.fidelity_floor, calibration.min_valid_runs)
    if options.command == "test" or options.quick:
        settings = {"kind": "broad", "repeats": options.repeats or 1, "reliability": calibration.reliability}
    else:
        settings = {"most": options.repeats or calibration.baseline.repeats, "adaptive": options.adaptive}
    remarks = [Remark("unused settings", tuple(unused))] if unused else []
    return msgspec.structs.replace(rule, **settings), remarks
