"""`watch`."""

from argparse import Namespace
from pathlib import Path

from drifter.base.errors import Exit
from drifter.base.notify import notify
from drifter.base.text import count, say
from drifter.cli.console import confirm, present, progress
from drifter.config.project import Project, load
from drifter.experiment.options import Options
from drifter.report.watch import watched, worded
from drifter.watch import acknowledged, imports
from drifter.watch.canary import Canaries
from drifter.watch.cycle import Cycles
from drifter.watch.verdict import verdict


def watch(args: Namespace) -> int:
    project = load(args.config)
    limits = {name: getattr(args, name) for name in ("repeats", "timeout", "jobs", "budget", "max_wall_time")}
    canaries = Canaries(project, Options(args.task_id, **limits))
    tasks = len(canaries.settings)
    say(f"one cycle is {count(tasks * canaries.repeats, 'agent run')}, of {count(tasks, 'task')}.")
    confirm(args, "Run?")
    with progress() as tell:
        canaries.run(tell, golden=args.golden)
    return _publish(args, project)


def report(args: Namespace) -> int:
    return _publish(args, load(args.config, required=False))


def import_cycles(args: Namespace) -> int:
    project = load(args.config, required=False)
    new = imports.import_cycles(project, Path(args.file), golden=args.golden)
    say(f"imported {count(new, 'new cycle')}.")
    return _publish(args, project, new)


def set_golden(args: Namespace) -> int:
    project = load(args.config, required=False)
    Cycles(project.folders).set_golden(set(args.cycles))
    say(f"the golden baseline is now {count(len(set(args.cycles)), 'cycle')}.")
    return _publish(args, project)


def acknowledge(args: Namespace) -> int:
    project = load(args.config, required=False)
    watched = verdict(project)
    acknowledged.add(project.folders, watched.alerts, watched.golden)
    say(f"acknowledged {count(len(watched.alerts), 'alert')}.")
    return _publish(args, project)


def _publish(args: Namespace, project: Project, unjudged: int = 1) -> int:
    result = worded(verdict(project, unjudged))
    present(args, result, watched(result), f"Drifter watch, cycle {result.cycle}")
    if getattr(args, "notify", None) and result.exit:
        kind = {Exit.BEHAVIOR: "drift", Exit.TASK: "task", Exit.SAFETY: "safety"}.get(Exit(result.exit), "unknown")
        notify(args.notify, kind, result.headline, "\n".join(alert.text for alert in result.alerts) or result.headline)
    return result.exit
