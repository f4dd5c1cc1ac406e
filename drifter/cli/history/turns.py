"""The actions of `history` that read a session's own transcript."""

import os
from argparse import Namespace

from drifter.base.errors import Exit, UsageError
from drifter.base.text import count, say
from drifter.cli.console import confirm, present, progress
from drifter.cli.history.common import current_store
from drifter.history.transcripts.turns import knowing, pick, read_turns, redacted
from drifter.report.document import Line, notes
from drifter.report.history import turns as render
from drifter.report.history.figures import sheet


def show(args: Namespace) -> int:
    from drifter.history.quotes import own_redactor

    with current_store(args) as store:
        turns = read_turns(store.session(args.session).paths)
    found = redacted(pick(turns, args.turn), knowing(turns, own_redactor()))
    present(args, {"turns": found}, render.turns(found))
    return Exit.OK


def peek(args: Namespace) -> int:
    from drifter.history.transcripts.peek import most_telling, peek

    if args.session and os.path.isfile(args.session):
        paths = [args.session]
    else:
        with current_store(args) as store:
            paths = store.session(args.session or store.newest_session()).paths
    found = most_telling([seen for path in filter(os.path.exists, paths) for seen in peek(path)], args.top)
    present(args, {"seen": found}, render.peeked(found))
    return Exit.OK


def task(args: Namespace) -> int:
    from drifter.config.project import load
    from drifter.history.tasks import make_task

    if len(args.task_id) > 1:
        raise UsageError("A turn makes one task. Give one --task-id, or none.")
    with current_store(args) as store:
        turns = pick(read_turns(store.session(args.session).paths), args.turn)
    made = make_task(load(args.config, required=False), turns, args.task_id[0] if args.task_id else None)
    done = Line(f"Saved {count(made.calls, 'call')} in {made.fixture}.", "good")
    then = (
        f"To test the server: `drifter verify --task-id {made.task}`. The agent: `drifter test --task-id {made.task}`"
    )
    present(args, made, [done, *notes(made.notes), Line(then)])
    return Exit.OK


def replay(args: Namespace) -> int:
    from drifter.history.rerun.asking import Rerun
    from drifter.history.rerun.sampling import RerunOptions

    if not (args.old and args.new):
        return _replayable(args)
    request = RerunOptions(args.old, args.new, args.turns, args.draws, args.seed, args.project, args.effort)
    request.mcp_config = args.mcp_config and os.path.abspath(args.mcp_config)
    with current_store(args) as store:
        with progress("choosing turns"):
            rerun = Rerun(store, request)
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
    from drifter.history.rerun.sampling import inventory

    with current_store(args) as store, progress("looking for turns"):
        found = inventory(store, args.project)
    needs = "It takes a prompt to Claude Code that was answered with a tool call, in a folder that still exists."
    hint = Line("Replay some with --from MODEL --to MODEL." if found.rows else needs, "dim")
    present(args, found, [*sheet(found), hint])
    return Exit.OK
