"""`test`, `run`, `report` and `score`."""

from argparse import Namespace
from typing import Any

from drifter.base.errors import Exit
from drifter.base.text import say
from drifter.cli.console import confirm, present, progress, save, show
from drifter.config.project import load
from drifter.evaluate.result import Result
from drifter.experiment.conduct import run_experiment
from drifter.experiment.options import Options
from drifter.experiment.plan import make_plan
from drifter.experiment.preview import preview
from drifter.experiment.score import recall, rescore
from drifter.report import preview as render
from drifter.report.experiment import experiment
from drifter.report.sentences import worded


def test(args: Namespace) -> int:
    options = _options(args)
    options.command = "test"
    return _conduct(args, options)


def run(args: Namespace) -> int:
    return _conduct(args, _options(args, operators=args.operator, adaptive=not args.no_adaptive))


def _options(args: Namespace, **more: Any) -> Options:
    given = {
        name: value for name, value in vars(args).items() if name in Options.__struct_fields__ and name != "command"
    }
    return Options(tasks=args.task_id, fixtures=args.fixture, responses=args.response_fixture, **given | more)


def _conduct(args: Namespace, options: Options) -> int:
    plan = make_plan(load(args.config, runs=args.runs_dir), options)
    expected = render.worded(preview(plan))
    if args.dry_run:
        present(args, expected, render.preview(expected))
        return Exit.OK
    if expected.most_runs or expected.calls_to_upgrade:
        show(render.preview(expected), aside=True)
        confirm(args, "Run?")
    with progress() as tell:

        def tell_run(number: int, task: str, arm: str) -> None:
            tell(f"run {number} (of {expected.expected_runs} if all is well): {task}, {arm}")

        result = worded(run_experiment(plan, tell_run))
    if args.json:
        say(result.headline)
    return _publish(args, result)


def report(args: Namespace) -> int:
    project = load(args.config, required=False)
    return _publish(args, worded(recall(project, args.files, args.task_id, args.experiment)))


def score(args: Namespace) -> int:
    project = load(args.config)
    return _publish(args, worded(rescore(project, recall(project, args.files, args.task_id, args.experiment))))


def _publish(args: Namespace, result: Result) -> int:
    present(args, result, experiment(result), f"Drifter experiment {result.id}")
    if args.junit:
        from drifter.report.junit import junit

        save(args.junit, junit(result))
    return result.exit
