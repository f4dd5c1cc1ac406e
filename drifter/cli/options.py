"""The parser, the kinds of value that options take, and the options that commands share."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from drifter.base.errors import UsageError, suggest


class _Checker(argparse.HelpFormatter):
    """argparse makes a formatter to check each option. A real one loads modules that `observe` would feel."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=80)

    if sys.version_info[:2] == (3, 14):  # later releases load their colours only when they print

        def _set_color(self, color: bool) -> None:
            pass


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=_Checker, **settings)

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        """Where argparse lists every choice, this names the nearest."""
        if action.choices is not None and value not in action.choices:
            raise UsageError(f"`{value}` is not a choice here. {suggest(value, action.choices)}")

    def refuse(self, command: str, stray: list[str]) -> NoReturn:
        known = {name for action in every_action(self) for name in action.option_strings if name.startswith("--")}
        if stray[0].startswith("--"):
            name = stray[0].partition("=")[0]
            if name in known:
                raise UsageError(f"{name} belongs to another action of `{command}`. See this one's --help.")
            raise UsageError(f"There is no option {name}. {suggest(name, known)}")
        advice = "Put text that holds spaces in quotes"
        if "--task-id" in known:
            advice += ", and name a task with --task-id"
        raise UsageError(f"`{' '.join(stray)}` was not expected. {advice}. See `drifter {command} --help`.")


def every_action(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        if isinstance(action.choices, dict):
            for inner in action.choices.values():
                yield from every_action(inner)


def whole(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def amount(text: str) -> float:
    if not re.fullmatch(r"\d{1,5}(\.\d*)?|\.\d+", text) or float(text) <= 0:
        raise argparse.ArgumentTypeError(f"`{text}` is not a number above 0 and below 100,000")
    return float(text)


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"`{text}` is not I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"`{text}` is not a port, or HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)


def _output(text: str) -> str:
    """Checked at once, since a report is written only after the runs have been paid for."""
    path = Path(text).absolute()
    existing = next(one for one in (path, *path.parents) if os.path.exists(one))
    usable = not path.is_dir() if existing == path else existing.is_dir()
    if text and not (usable and os.access(existing, os.W_OK)):
        reason = "is a folder" if os.path.isdir(path) else "cannot be written"
        raise argparse.ArgumentTypeError(f"`{text}` {reason}. Name a file in a place that you can write to")
    return text


def flag(parser: Parser, name: str, text: str) -> None:
    parser.add_argument(name, action="store_true", help=text)


def _option(names: str, metavar: str | None, text: str, **more: Any) -> tuple[list[str], dict[str, Any]]:
    return names.split(), {"help": text} | ({"metavar": metavar} if metavar else {"action": "store_true"}) | more


_SEVERAL = "needed only where there are several"
_REPEATABLE: dict[str, Any] = {"action": "append", "default": []}
_SHARED = {
    "config": _option("--config", "FILE", "default: the nearest drifter.yaml upward"),
    "json": _option("--json", None, "print the result as JSON"),
    "yes": _option("-y --yes", None, "do not ask first"),
    "server": _option("--server", "NAME", _SEVERAL),
    "task": _option("--task-id", "TASK", _SEVERAL),
    "new-task": _option("--task-id", "TASK", "repeatable: a task in drifter.yaml, or a new one's name", **_REPEATABLE),
    "tasks": _option("--task-id", "TASK", "repeatable; default: all", **_REPEATABLE),
    "runs": _option("--runs-dir", "DIR", "where the corpus is"),
    "seed": _option("--seed", "N", "default: 0", type=int, default=0),
    "listen": _option("--listen", "[HOST:]PORT", "serve HTTP, not stdio", type=_address),
    "timeout": _option("--timeout", "S", "per run; default: 300", type=amount, default=300),
    "fixture": _option("--fixture", "PATH", "fixtures, or parts of a corpus", nargs="+", action="extend", default=[]),
    "responses": _option("--response-fixture", "FILE", "a fixture, recorded or written by hand", **_REPEATABLE),
    "markdown": _option("--markdown", "FILE", "also write Markdown", type=_output),
    "html": _option("--html", "FILE", "also write one self-contained page", type=_output),
    "junit": _option("--junit", "FILE", "also write JUnit XML", type=_output),
    "jobs": _option("--jobs", "N", "agent runs at once; default: 1", type=whole, default=1),
    "budget": _option("--budget", "CALLS", "most tool calls in all", type=whole),
    "exec": _option("--exec", "CMD", "run this when there is an alert", dest="notify"),
    "wall": _option("--max-wall-time", "S", "most seconds in all", type=amount),
}


def takes(parser: Parser, handler: str, shared: str) -> None:
    parser.set_defaults(handler=handler)
    for name in shared.split():
        names, settings = _SHARED[name]
        parser.add_argument(*names, **settings)


def group(parser: Parser, *, required: bool = True) -> Callable[[str, str], Parser]:
    actions = parser.add_subparsers(prog=parser.prog, metavar="ACTION", required=required)
    return lambda name, text: actions.add_parser(name, help=text, description=text, allow_abbrev=False)


def inherit_options(parser: Parser) -> None:
    """An option that is given before the action counts too, where the action's own default would replace it."""
    outer = {action.dest for action in parser._actions}
    for action in every_action(parser):
        if action.dest in outer and action not in parser._actions:
            action.default = argparse.SUPPRESS
