"""The parser, the kinds of value that options take, and the options that commands share."""

import argparse
import re
from collections.abc import Callable
from typing import NoReturn

from drifter.base.errors import UsageError, suggest


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if wrong := re.match(r"argument \S+: invalid choice: '(.*?)' \(choose from (.*)\)", message):
            raise UsageError(
                f"`{wrong[1]}` is not a choice here. {suggest(wrong[1], re.findall(r'[a-z-]+', wrong[2]))}"
            )
        if wrong := re.match(r"unrecognized arguments: (--[\w-]+)", message):
            raise UsageError(f"There is no option {wrong[1]}. {suggest(wrong[1], _options(self))}")
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def _options(parser: argparse.ArgumentParser) -> set[str]:
    inner = (one for action in parser._actions if isinstance(action.choices, dict) for one in action.choices.values())
    return {name for name in parser._option_string_actions if name.startswith("--")}.union(*map(_options, inner))


def whole(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def amount(text: str) -> float:
    if not re.fullmatch(r"\d{1,5}(\.\d*)?|\.\d+", text) or float(text) <= 0:
        raise argparse.ArgumentTypeError(f"`{text}` is not a number above 0 and below 100,000")
    return float(text)


def shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"`{text}` is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"`{text}` is not a port, or HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)


def flag(parser: Parser, name: str, text: str) -> None:
    parser.add_argument(name, action="store_true", help=text)


_SHARED: dict[str, Callable[[Parser], object]] = {
    "config": lambda p: p.add_argument("--config", metavar="FILE", help="default: the nearest drifter.yaml upward"),
    "json": lambda p: flag(p, "--json", "print the result as JSON"),
    "yes": lambda p: p.add_argument("-y", "--yes", action="store_true", help="do not ask first"),
    "server": lambda p: p.add_argument("--server", metavar="NAME", help="needed only where there are several"),
    "task": lambda p: p.add_argument("--task-id", metavar="TASK", help="needed only where there are several"),
    "tasks": lambda p: p.add_argument(
        "--task-id", metavar="TASK", action="append", default=[], help="repeatable; default: all"
    ),
    "runs": lambda p: p.add_argument("--runs-dir", metavar="DIR", help="where the corpus is"),
    "seed": lambda p: p.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0"),
    "listen": lambda p: p.add_argument("--listen", type=_address, metavar="[HOST:]PORT", help="serve HTTP, not stdio"),
    "timeout": lambda p: p.add_argument(
        "--timeout", type=amount, default=300, metavar="S", help="per run; default: 300"
    ),
    "fixture": lambda p: p.add_argument(
        "--fixture", nargs="+", action="extend", default=[], metavar="PATH", help="corpus files or folders, or fixtures"
    ),
    "responses": lambda p: p.add_argument(
        "--response-fixture", action="append", default=[], metavar="FILE", help="a fixture, recorded or written by hand"
    ),
    "markdown": lambda p: p.add_argument("--markdown", metavar="FILE", help="also write Markdown"),
    "html": lambda p: p.add_argument("--html", metavar="FILE", help="also write one self-contained page"),
    "junit": lambda p: p.add_argument("--junit", metavar="FILE", help="also write JUnit XML"),
    "jobs": lambda p: p.add_argument(
        "--jobs", type=whole, default=1, metavar="N", help="agent runs at once; default: 1"
    ),
    "budget": lambda p: p.add_argument("--budget", type=whole, metavar="CALLS", help="most tool calls in all"),
    "exec": lambda p: p.add_argument("--exec", dest="notify", metavar="CMD", help="run this when there is an alert"),
    "wall": lambda p: p.add_argument("--max-wall-time", type=amount, metavar="S", help="most seconds in all"),
}


def takes(parser: Parser, handler: str, shared: str) -> None:
    parser.set_defaults(handler=handler)
    for name in shared.split():
        _SHARED[name](parser)


def group(parser: Parser, *, required: bool = True) -> Callable[[str, str], Parser]:
    actions = parser.add_subparsers(metavar="ACTION", required=required)
    return lambda name, text: actions.add_parser(name, help=text, description=text, allow_abbrev=False)
