"""`init`, `doctor` and `names`."""

from argparse import Namespace
from pathlib import Path

from drifter.base.errors import Exit, UsageError
from drifter.cli.console import confirm, present, progress, show
from drifter.clients.entries import discover
from drifter.config import locate
from drifter.config.project import load
from drifter.report import setup as render
from drifter.report.document import Diff, Heading
from drifter.setup.init import Setup, write_config
from drifter.setup.wire import plan_edits


def init(args: Namespace) -> int:
    edits_clients = args.wire or args.unwire
    path = (locate.find(args.config) if args.config or edits_clients else None) or Path.cwd() / locate.NAME
    if args.search_root and not Path(args.search_root).is_dir():
        raise UsageError(f"{args.search_root} is not a folder. --search-root takes the project whose clients to read.")
    found = discover(Path(args.search_root).resolve() if args.search_root else path.parent)
    setup = Setup(str(path), notes=found.problems)
    if args.force or not (path.exists() or args.unwire):
        write_config(path, found, setup)
    elif not edits_clients:
        raise UsageError(f"{path} exists already. Pass --force to replace it, or --wire to record through it.")
    if edits_clients:
        servers = [server.name for server in load(str(path)).config.servers] if args.wire else None
        edits = plan_edits(found, path, servers, setup.notes)
        if edits:
            show([block for edit in edits for block in (Heading(str(edit.path)), Diff(edit.summary))], aside=True)
            confirm(args, "Make these edits?")
        else:
            setup.notes.append("No client config needed a change.")
        for edit in edits:
            edit.apply()
            setup.edited.append(str(edit.path))
    present(args, setup, render.setup(setup))
    return Exit.OK


def doctor(args: Namespace) -> int:
    from drifter.setup.doctor import Doctor

    with progress() as tell:
        checkup = Doctor(load(args.config), args.timeout).examine(tell)
    present(args, checkup, render.checkup(checkup))
    return Exit.OK if checkup.healthy else Exit.USAGE


def names(args: Namespace) -> int:
    from drifter.setup.names import recorded_tools, word_lists

    meanings = word_lists() if args.words else recorded_tools(load(args.config), args.server)
    present(args, meanings, render.meanings(meanings))
    return Exit.OK
