"""`schema` and `completion`: what editors and shells need to know."""

from argparse import Namespace

import msgspec

from drifter.base.errors import Exit
from drifter.cli.arguments import build_parser
from drifter.cli.console import present
from drifter.config.model import Config
from drifter.evaluate.result import Result


def schema(args: Namespace) -> int:
    found = msgspec.json.schema(Config if args.subject == "config" else Result)
    present(Namespace(json=True), {"$schema": "https://json-schema.org/draft/2020-12/schema"} | found, [])
    return Exit.OK


def completion(args: Namespace) -> int:
    import shtab

    print(shtab.complete(build_parser(), args.shell))
    return Exit.OK
