"""`demo`."""

from argparse import Namespace

from drifter.base.errors import Exit
from drifter.cli.console import present, show
from drifter.demo.tour import tour


def demo(args: Namespace) -> int:
    results = tour((lambda _: None) if args.json else show)
    if args.json:
        present(args, results, [])
    as_expected = (results["reads_schemas"].exit, results["hard_coded"].exit) == (Exit.OK, Exit.BEHAVIOR)
    return Exit.OK if as_expected else Exit.BUG
