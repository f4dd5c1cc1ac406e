"""What every action of `history` starts with."""

import contextlib
import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from drifter.base.errors import UsageError
from drifter.base.text import say
from drifter.cli.console import progress
from drifter.history.database import data_folder
from drifter.history.days import shifted, today
from drifter.history.figures.selection import Selection
from drifter.history.store import Store
from drifter.history.sync import Synced, sync
from drifter.history.transcripts.clients import homes


def given_sources(args: Namespace) -> list[Path]:
    return [Path(name) for name in args.sources + args.source]


def sources(args: Namespace) -> list[Path]:
    for source in given_sources(args):
        if not os.path.isdir(source):
            raise UsageError(f"{source} is not a folder. --source takes a client's folder, such as ~/.claude.")
    return given_sources(args) or homes()


def bring_up_to_date(store: Store, args: Namespace) -> Synced:
    with progress("reading transcripts"):
        synced = sync(store, sources(args))
    for source in set(synced.merged) & set(given_sources(args)):
        say(f"{source} is now part of your history. To take it out again: drifter history forget --source {source}")
    return synced


@contextlib.contextmanager
def current_store(args: Namespace) -> Iterator[Store]:
    from drifter.history.changes.unread import unread

    with Store(data_folder()) as store:
        for gap in unread(store, bring_up_to_date(store, args)):
            say(gap.text)
        yield store


def selection(args: Namespace) -> Selection:
    since = "" if args.all or args.days is None else shifted(today(), -args.days)
    project, session = getattr(args, "project", ""), getattr(args, "session", "")
    return Selection(since, client=args.client or "", project=project, session=session)
