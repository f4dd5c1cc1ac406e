"""`history`."""

import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from drifter.base.errors import Exit, UsageError
from drifter.base.text import count, say
from drifter.cli.console import confirm, present, progress
from drifter.history import check as checking
from drifter.history import ledger
from drifter.history.incidents import shifted
from drifter.history.store import Store, data_folder, default_sources
from drifter.report import history as render
from drifter.report.document import Line, notes


def _today() -> str:
    return datetime.now(UTC).date().isoformat()


def _since(args: Namespace) -> str:
    return "" if args.all else shifted(_today(), -args.days)


def _sources(args: Namespace) -> list[Path]:
    for name in (given := args.sources + args.source):
        if not os.path.isdir(name):
            raise UsageError(f"{name} is not a folder. --source takes Claude Code's folder, such as ~/.claude.")
    return [Path(name) for name in given] or default_sources()


@contextlib.contextmanager
def _current(args: Namespace) -> Iterator[Store]:
    with Store(data_folder()) as store:
        with progress("reading transcripts"):
            store.sync(_sources(args))
        yield store


def check(args: Namespace) -> int:
    from drifter.history.notices import Notices

    with Store(data_folder()) as store, Notices(store, args.notify, args.desktop) as notices:
        with progress("reading transcripts"):
            unreadable = store.sync(_sources(args))
        found = checking.check(store, _today(), _sources(args), unreadable, record=not args.dry_run)
        if not args.dry_run:
            notices.send(found, digest=not args.no_digest)
    if found.alerts or not args.quiet:
        present(args, found, render.checked(found))
    return Exit.BEHAVIOR if found.alerts else Exit.OK


def status(args: Namespace) -> int:
    if args.short:
        with contextlib.suppress(UsageError, OSError), Store(data_folder()) as store:
            sys.stdout.write(line + "\n" if (line := ledger.attention(store)) else "")
        return Exit.OK
    with _current(args) as store:
        last, incidents = store.note("checked at"), ledger.read_incidents(store)
    when = datetime.fromtimestamp(last, UTC).isoformat(timespec="minutes") if last else None
    heading = Line(f"Last check: {when or 'never'}. The history is in {data_folder()}.")
    present(args, {"last_check": when, "incidents": incidents}, [heading, *render.incident_list(incidents)])
    return Exit.OK


def incident(args: Namespace) -> int:
    from drifter.history.figures import bug_report
    from drifter.report.markdown import markdown

    with _current(args) as store:
        if args.action == "draft":
            one = ledger.find_incident(ledger.read_incidents(store), args.number)
            print(markdown(render.draft(one, bug_report(store, one.since, one.until))), end="")
            return Exit.OK
        if args.action == "add":
            ledger.add_incident(store, args.kind, args.since, args.until)
        elif args.action != "list":
            ledger.edit_incident(store, args.number, args.action, _today())
        incidents = ledger.read_incidents(store)
    present(args, {"incidents": incidents}, render.incident_list(incidents))
    return Exit.OK


def report(args: Namespace) -> int:
    from drifter.history import figures

    with _current(args) as store:
        found, incidents = figures.report(store, args.by, _since(args)), ledger.read_incidents(store)
    present(args, found, render.summary(found, incidents), "Drifter history")
    return Exit.OK


def cost(args: Namespace) -> int:
    from drifter.history import costs

    with _current(args) as store:
        views = [args.by] if args.by else list(costs.COST_VIEWS)
        if args.at:
            found = costs.around(store, args.at)
        else:
            found = costs.cost(store, views, _since(args), private=not args.json)
    present(args, found, render.summary(found, []))
    return Exit.OK


def lens(args: Namespace) -> int:
    from drifter.history.lenses import look

    with _current(args) as store:
        found = look(store, args.lens, _since(args), args.project, args.session, args.top)
    rows = [dict(zip(found.columns, row, strict=True)) for row in found.rows]
    hint = Line("To read one: `drifter history show SESSION [--turn TURN]`", "dim")
    present(args, {args.lens: rows}, [*render.sheet(found), hint])
    return Exit.OK


def show(args: Namespace) -> int:
    from drifter.history.lenses import transcript_of
    from drifter.history.turns import pick, read_turns, redacted

    with _current(args) as store:
        found = redacted(pick(read_turns(transcript_of(store, args.session)), args.turn))
    present(args, {"turns": found}, render.turns(found))
    return Exit.OK


def task(args: Namespace) -> int:
    from drifter.config.project import load
    from drifter.history.lenses import transcript_of
    from drifter.history.tasks import make_task
    from drifter.history.turns import pick, read_turns

    with _current(args) as store:
        turns = pick(read_turns(transcript_of(store, args.session)), args.turn)
    made = make_task(load(args.config, required=False), turns, args.task_id)
    done = f"Saved {count(made.calls, 'call')} in {made.fixture}. Next: `drifter run --task-id {made.task}`"
    present(args, made, [Line(done, "good"), *notes(made.notes)])
    return Exit.OK


def replay(args: Namespace) -> int:
    from drifter.history.rerun import Rerun
    from drifter.history.sampling import Request

    if not (args.old and args.new):
        return _replayable(args)
    settings = {name: getattr(args, name) for name in ("old", "new", "turns", "draws", "seed", "project", "effort")}
    with _current(args) as store:
        with progress("choosing turns"):
            rerun = Rerun(store, Request(**settings, mcp_config=args.mcp_config and os.path.abspath(args.mcp_config)))
        if rerun.pending or args.dry_run:
            requests, tokens = count(len(rerun.pending), "request"), sum(turn.tokens for turn, _ in rerun.pending)
            say(f"{requests} on your own login, of about {tokens:,} input tokens in all. No tool runs.")
            if args.dry_run:
                return Exit.OK
            confirm(args, "Replay?")
        with progress() as tell:
            result = rerun.run(args.jobs, args.timeout, tell)
    present(args, result, render.agreement(result))
    return result.exit


def _replayable(args: Namespace) -> int:
    from drifter.history.sampling import inventory

    with _current(args) as store, progress("looking for turns"):
        found = inventory(store, args.project)
    needs = "It takes a typed prompt that was answered with a tool call, in a folder that still exists."
    hint = Line("Replay some with --from MODEL --to MODEL." if found.rows else needs, "dim")
    present(args, found, [*render.sheet(found), hint])
    return Exit.OK


def schedule(args: Namespace) -> int:
    from drifter.history import schedule as cron

    if args.action == "install":
        flags = [word for source in _sources(args) for word in ("--source", str(source.resolve()))]
        flags += ["--exec", args.notify] if args.notify else ["--desktop"]
        with Store(data_folder()) as store:
            cron.set_job(cron.job_line(args.at, flags + ["--no-digest"] * args.no_digest, store.folder / "check.log"))
    elif args.action == "remove":
        cron.set_job(None)
    job = cron.installed()
    present(args, {"job": job}, [Line(job or "No check is scheduled.")])
    return Exit.OK
