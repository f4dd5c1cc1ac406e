"""`record`."""

from argparse import Namespace

from drifter.base.errors import Exit, UsageError
from drifter.base.text import count, glimpse, quoted, say
from drifter.cli.console import ask, at_terminal, confirm, present, progress, show
from drifter.config.project import Project, load
from drifter.record.consent import Consent
from drifter.record.recorder import Recorder, servers_to_record
from drifter.report import recorded as render
from drifter.report.document import Block, Heading, Line
from drifter.report.runs import call_text
from drifter.tasks.keep import tasks_to_record
from drifter.trace.model import Call


def record(args: Namespace) -> int:
    project = load(args.config)
    asks = at_terminal() and not (args.yes or args.allow_writes)
    consent = Consent(project, args.allow_writes, _may_send if asks else None)
    if args.missed:
        return _missed(args, project, consent, asks)
    tasks, agent = tasks_to_record(project, args.prompt, args.task_id, args.server, every=args.all), project.agent()
    servers = {task.id: servers_to_record(project, task, args.server, agent) for task in tasks}
    recorders = [Recorder(project, task, agent, servers[task.id], consent) for task in tasks]
    say(f"the agent will run against {_reach(args, project, [name for own in servers.values() for name in own], asks)}")
    confirm(args, "Record?")
    with progress(animated=not asks) as tell:
        found = [
            render.worded(recorder.record(args.repeats, args.timeout, tell, anew=args.replace))
            for recorder in recorders
        ]
    if len(found) == 1 and not args.all:
        present(args, found[0], render.recorded(found[0]))
    else:
        present(
            args,
            {"tasks": found},
            [block for recorded in found for block in (Heading(recorded.task), *render.recorded(recorded))],
        )
    return next((recorded.exit for recorded in found if recorded.exit), Exit.OK)


def _missed(args: Namespace, project: Project, consent: Consent, asks: bool) -> int:
    from drifter.record.missed import fill, gaps_of

    if args.prompt or args.replace:
        raise UsageError("--missed adds to a task that is recorded already. Leave out the prompt and --replace.")
    gaps = gaps_of(project, [project.task(name).id for name in args.task_id])
    if steps := [step for gap in gaps for step in gap.requests]:
        listing: list[Block] = [Line(f"  {call_text(step)}") for step in steps[:20]]
        show(listing, aside=True)
        reach = _reach(args, project, [step.server for step in steps], asks)
        say(f"{count(len(steps), 'missed request')}, and the calls that led up to them, will go to {reach}")
        confirm(args, "Send them?")
    fillings = fill(project, gaps, consent, args.timeout)
    present(args, fillings, render.filled(fillings))
    return fillings.exit


def _reach(args: Namespace, project: Project, servers: list[str], asks: bool) -> str:
    sandboxed = [name for name in dict.fromkeys(servers) if project.server(name).sandbox]
    live = [name for name in dict.fromkeys(servers) if name not in sandboxed]
    parts = [f"a sandbox of {quoted(sandboxed)}"] if sandboxed else []
    if not live:
        return f"{parts[0]}."
    reach = "Every call will reach it, writes too" if args.allow_writes else "Only read-only calls will reach it"
    return (
        f"{' and '.join([*parts, f'the live {quoted(live)}'])}. {reach}{', unless you allow another' if asks else ''}."
    )


def _may_send(call: Call) -> bool:
    arguments = glimpse(call.arguments, 300)
    return ask(f"`{call.name}` may write. The agent calls it with {arguments}. Let this tool reach `{call.server}`?")
