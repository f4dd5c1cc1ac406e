"""`record`."""

from argparse import Namespace

from drifter.base.text import glimpse, quoted, say
from drifter.cli.console import ask, at_terminal, confirm, present, progress
from drifter.config.project import load
from drifter.report import setup as render
from drifter.setup.recording import Consent, Recorder, servers_to_record
from drifter.setup.tasks import task_for
from drifter.trace.model import Call


def record(args: Namespace) -> int:
    project = load(args.config)
    task = task_for(project, args.prompt, args.task_id, args.server)
    launches = servers_to_record(project, task, args.server, project.agent())
    asks = at_terminal() and not (args.yes or args.allow_writes)
    consent = Consent(project, args.allow_writes, _may_send if asks else None)
    recorder = Recorder(project, task, project.agent(), launches, consent)
    reach = "Every call will reach them, writes too" if args.allow_writes else "Only read-only calls will reach them"
    reach += ", unless you allow another" if asks else ""
    say(f"the agent will run against the live {quoted(one.name for one in launches)}. {reach}.")
    confirm(args, "Record?")
    with progress(animated=not asks) as tell:
        found = recorder.record(args.repeats, args.timeout, tell)
    present(args, found, render.recorded(found))
    return found.exit


def _may_send(call: Call) -> bool:
    arguments = glimpse(call.arguments, 300)
    return ask(f"`{call.name}` may write. The agent calls it with {arguments}. Let this tool reach `{call.server}`?")
