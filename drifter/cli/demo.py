"""`demo`."""

from argparse import Namespace

from drifter.base.errors import Exit
from drifter.cli.console import present, show
from drifter.demo.tour import SCENES, tour


def demo(args: Namespace) -> int:
    results = tour((lambda _: None) if args.json else show)
    if args.json:
        present(args, results, [])
    as_expected = all(results[name].exit == scene.exit for name, scene in SCENES.items())
    return Exit.OK if as_expected else Exit.BUG
