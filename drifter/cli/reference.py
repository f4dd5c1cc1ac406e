"""`schema` and `completion`: what editors and shells need to know."""

from argparse import Namespace

import msgspec
import shtab

from drifter.base.errors import Exit
from drifter.cli.arguments import build_parser
from drifter.cli.console import print_json
from drifter.cli.options import every_action
from drifter.config.model import Config
from drifter.evaluate.result import Result
from drifter.mutate.operators import BUILT_IN

_FILES = ("FILE", "PATH", "RESULT", "MANIFEST", "OLD", "NEW")
# Only plain names, since the shell expands what this prints.
_RECORDED_TASKS = "ls fixtures 2>/dev/null | grep -x '[A-Za-z0-9_-]*[.]yaml' | cut -d. -f1"


def schema(args: Namespace) -> int:
    found = msgspec.json.schema(Config if args.subject == "config" else Result)
    print_json({"$schema": "https://json-schema.org/draft/2020-12/schema"} | found)
    return Exit.OK


def completion(args: Namespace) -> int:
    parser = build_parser()
    completers = dict.fromkeys(_FILES, shtab.FILE) | {"DIR": shtab.DIRECTORY, "TASK": shtab.cmd(_RECORDED_TASKS)}
    for action in every_action(parser):
        if action.metavar == "OP":
            action.choices = [*BUILT_IN, "all"]
        elif action.metavar in completers:
            vars(action)["complete"] = completers[str(action.metavar)]
    print(shtab.complete(parser, args.shell))
    return Exit.OK
