"""`run`, `report` and `score`."""

from argparse import Namespace

from drifter.base.errors import Exit
from drifter.base.text import say
from drifter.cli.console import confirm, present, progress, save, show
from drifter.config.project import load
from drifter.evaluate.experiment import run_experiment
from drifter.evaluate.plan import make_plan
from drifter.evaluate.preview import preview
from drifter.evaluate.result import Result
from drifter.evaluate.revisit import recall, rescore
from drifter.evaluate.setting import Options
from drifter.report import preview as render
from drifter.report.experiment import experiment

_SAME_NAME = (
    "prompt server against against_agent blame seed repeats timeout budget max_wall_time jobs shard live_reads "
    "allow_inconclusive fresh"
)


def run(args: Namespace) -> int:
    options = Options(
        tasks=args.task_id,
        fixtures=args.fixture,
        responses=args.response_fixture,
        operators=args.operator,
        adaptive=not args.no_adaptive,
        **{name: getattr(args, name) for name in _SAME_NAME.split()},
    )
    plan = make_plan(load(args.config, runs=args.runs_dir), options)
    expected = preview(plan)
    if args.dry_run:
        present(args, expected, render.preview(expected))
        return Exit.OK
    if expected.most_runs:
        show(render.preview(expected), aside=True)
        confirm(args, "Run?")
    with progress() as tell:
        result = run_experiment(plan, tell)
    if args.json:
        say(result.headline)
    return _publish(args, result)


def report(args: Namespace) -> int:
    return _publish(args, recall(load(args.config, required=False), args.files, args.task_id, args.experiment))


def score(args: Namespace) -> int:
    project = load(args.config)
    return _publish(args, rescore(project, recall(project, args.files, args.task_id, args.experiment)))


def _publish(args: Namespace, result: Result) -> int:
    present(args, result, experiment(result), f"Drifter experiment {result.id}")
    if args.junit:
        from drifter.report.junit import junit

        save(args.junit, junit(result))
    return result.exit
