"""`tasks`."""

from argparse import Namespace

from drifter.base.errors import Exit, UsageError, choose
from drifter.cli.console import present
from drifter.config.project import load
from drifter.report import corpus as render
from drifter.report.document import Line
from drifter.tasks.keep import keep_task
from drifter.tasks.mine import propose


def mine(args: Namespace) -> int:
    proposals = propose(load(args.config, required=False, runs=args.runs_dir), args.server)
    present(args, {"tasks": proposals}, render.proposals(proposals))
    return Exit.OK


def approve(args: Namespace) -> int:
    project = load(args.config, runs=args.runs_dir)
    tasks = {proposal.task.id: proposal.task for proposal in propose(project, args.server)}
    task = tasks[choose("proposed task", args.name, tasks, "its id, as `drifter tasks mine` shows it")]
    task.prompt = args.prompt or task.prompt
    if not task.prompt:
        raise UsageError('The corpus holds no prompts. Say what the agent is asked, with --prompt "...".')
    keep_task(project, task)
    done = f"Added `{task.id}` to {project.path}. Next: `drifter record --task-id {task.id}`"
    present(args, task, [Line(done, "good")])
    return Exit.OK
