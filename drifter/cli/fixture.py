"""`fixture`."""

import os
from argparse import Namespace

from drifter.base.errors import Exit
from drifter.cli.console import confirm, present, show
from drifter.config.project import load
from drifter.report.document import Line
from drifter.report.setup import inspections
from drifter.sources import review
from drifter.sources.recordings import every_fixture


def check(args: Namespace) -> int:
    project = load(args.config, required=False)
    names = args.names or map(os.path.relpath, every_fixture(project))
    found = [review.inspect(project, review.fixture_named(project, name)) for name in names]
    present(args, {"fixtures": found}, inspections(found))
    return Exit.OK if all(one.sound for one in found) else Exit.USAGE


def approve(args: Namespace) -> int:
    project = load(args.config)
    found = review.inspect(project, review.fixture_named(project, args.name))
    if found.sound:
        show(inspections([found]), aside=True)
        confirm(args, "Have you read it, and may everyone who can read the repository see it?")
    review.approve(project, found)
    present(args, found, [Line(f"Git can now see {found.path}.", "good")])
    return Exit.OK
