"""`record`, `stats`, `prune` and `fixture`."""

import json
import os
from argparse import Namespace
from pathlib import Path

from drifter.base.errors import Exit, choose
from drifter.base.text import clip, count, quoted, say
from drifter.cli.console import ask, at_terminal, confirm, present, progress, show
from drifter.config.project import Project, load
from drifter.record.usage import usage_of
from drifter.report import summaries
from drifter.report.document import Line
from drifter.trace.corpus import older_than, read_corpus
from drifter.trace.model import Call


def record(args: Namespace) -> int:
    from drifter.config.edit import add_task
    from drifter.evaluate.recording import Consent, Recorder, servers_to_record, task_to_record

    project = load(args.config)
    task, is_new = task_to_record(project, args.prompt, args.task_id, args.server)
    launches = servers_to_record(project, task, args.server, project.agent())
    asks = at_terminal() and not (args.yes or args.allow_writes)
    consent = Consent(project, args.allow_writes, _may_send if asks else None)
    recorder = Recorder(project, task, project.agent(), launches, consent)
    reach = "Every call will reach them, writes too" if args.allow_writes else "Only read-only calls will reach them"
    reach += ", unless you allow another" if asks else ""
    say(f"the agent will run against the live {quoted(one.name for one in launches)}. {reach}.")
    confirm(args, "Record?")
    if is_new and project.path:
        add_task(project.path, task)
    with progress(animated=not asks) as tell:
        found = recorder.record(args.repeats, args.timeout, tell)
    present(args, found, summaries.recorded(found))
    return found.exit


def _may_send(call: Call) -> bool:
    arguments = clip(json.dumps(call.arguments, ensure_ascii=False), 300)
    return ask(f"`{call.name}` may write. The agent calls it with {arguments}. Let this tool reach `{call.server}`?")


def stats(args: Namespace) -> int:
    project = load(args.config, required=False, runs=args.runs_dir)
    corpus = read_corpus([project.folders.runs] if args.runs_dir or project.folders.runs.is_dir() else [], args.server)
    if args.server and not corpus.sessions:
        choose("server", args.server, (server.name for server in project.config.servers), "--server")
    found = usage_of(corpus)
    present(args, found, summaries.usage(found))
    return Exit.OK


def prune(args: Namespace) -> int:
    runs = load(args.config, required=False, runs=args.runs_dir).folders.runs
    old = older_than(runs, args.older_than) if runs.is_dir() else []
    if old:
        confirm(args, f"Delete {count(len(old), 'recording')} from {runs}?")
    for path in old:
        path.unlink()
    present(
        args,
        {"deleted": len(old)},
        [Line(f"Deleted {count(len(old), 'recording')} older than {args.older_than:g} days.")],
    )
    return Exit.OK


def _fixture_path(project: Project, name: str | None) -> Path:
    if name and os.path.isfile(name):
        return Path(name)
    known = [path.stem for path in project.folders.fixtures.glob("*.yaml")]
    return Path(os.path.relpath(project.folders.fixture(choose("fixture", name, known, "its task's id"))))


def check_fixtures(args: Namespace) -> int:
    from drifter.evaluate.fixtures import inspect
    from drifter.evaluate.sources import every_fixture, scrubber_of

    project = load(args.config, required=False)
    paths = [_fixture_path(project, name) for name in args.names or map(os.path.relpath, every_fixture(project))]
    found = [inspect(path, scrubber_of(project).redactor) for path in paths]
    present(args, {"fixtures": found}, summaries.inspections(found))
    return Exit.USAGE if any(one.error or one.secrets for one in found) else Exit.OK


def approve_fixture(args: Namespace) -> int:
    from drifter.evaluate.fixtures import approve, inspect
    from drifter.evaluate.sources import scrubber_of

    project = load(args.config)
    path = _fixture_path(project, args.name)
    found = inspect(path, scrubber_of(project).redactor)
    if not (found.error or found.secrets):
        show(summaries.inspections([found]), aside=True)
        confirm(args, "Have you read it, and may everyone who can read the repository see it?")
    approve(path, found)
    present(args, found, [Line(f"Git can now see {path}.", "good")])
    return Exit.OK
