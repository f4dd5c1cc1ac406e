"""`fixture`."""

from argparse import Namespace

from drifter.base.errors import Exit
from drifter.cli.console import confirm, present, show
from drifter.config.project import load
from drifter.report.document import Line, notes
from drifter.report.setup import inspections
from drifter.sources import review


def check(args: Namespace) -> int:
    found = review.check(load(args.config, required=False), args.names)
    present(args, {"fixtures": found}, inspections(found))
    return Exit.OK if all(one.sound for one in found) else Exit.USAGE


def approve(args: Namespace) -> int:
    project = load(args.config)
    path = review.fixture_named(project, args.name)
    found = review.inspect(project, review.to_approve(project, path))
    if found.sound:
        show(inspections([found]), aside=True)
        confirm(args, "Have you read it, and may everyone who can read the repository see it?")
    told = review.approve(project, path, found)
    present(args, found, [*notes(told), Line(f"Git can now see {found.path}.", "good")])
    return Exit.OK
