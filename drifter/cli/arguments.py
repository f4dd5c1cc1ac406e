"""Every command and its options."""

import argparse
import re
from collections.abc import Callable
from typing import NoReturn

from drifter import __version__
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


def _whole(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def _amount(text: str) -> float:
    if not re.fullmatch(r"\d{0,6}\.?\d{1,6}", text) or float(text) <= 0:
        raise argparse.ArgumentTypeError(f"`{text}` is not a number above 0")
    return float(text)


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"`{text}` is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"`{text}` is not a port, or HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)


def _flag(parser: Parser, name: str, text: str) -> None:
    parser.add_argument(name, action="store_true", help=text)


_SHARED: dict[str, Callable[[Parser], object]] = {
    "config": lambda p: p.add_argument("--config", metavar="FILE", help="default: the nearest drifter.yaml upward"),
    "json": lambda p: _flag(p, "--json", "print the result as JSON"),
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
        "--timeout", type=_amount, default=300, metavar="S", help="per run; default: 300"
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
        "--jobs", type=_whole, default=1, metavar="N", help="agent runs at once; default: 1"
    ),
    "budget": lambda p: p.add_argument("--budget", type=_whole, metavar="CALLS", help="most tool calls in all"),
    "exec": lambda p: p.add_argument("--exec", dest="notify", metavar="CMD", help="run this when there is an alert"),
    "wall": lambda p: p.add_argument("--max-wall-time", type=_amount, metavar="S", help="most seconds in all"),
}


def _takes(parser: Parser, handler: str, shared: str) -> None:
    parser.set_defaults(handler=handler)
    for name in shared.split():
        _SHARED[name](parser)


def _group(parser: Parser, *, required: bool = True) -> Callable[[str, str], Parser]:
    group = parser.add_subparsers(metavar="ACTION", required=required)
    return lambda name, text: group.add_parser(name, help=text, description=text, allow_abbrev=False)


def _demo(parser: Parser) -> None:
    """see the whole loop, with no key, network or config"""
    _takes(parser, "demo:demo", "json")


def _init(parser: Parser) -> None:
    """write drifter.yaml from your clients' configs"""
    _takes(parser, "project:init", "config json yes")
    direction = parser.add_mutually_exclusive_group()
    direction.add_argument("--wire", action="store_true", help="also point the clients at `drifter observe`")
    direction.add_argument("--unwire", action="store_true", help="undo --wire")
    _flag(parser, "--force", "replace an existing drifter.yaml")
    parser.add_argument("--output", dest="config", help=argparse.SUPPRESS)
    parser.add_argument("--search-root", metavar="DIR", help="the project whose client configs to read")


def _record(parser: Parser) -> None:
    """run the agent live and keep what it saw as a fixture"""
    parser.add_argument("prompt", nargs="?", help="a new one becomes a task in drifter.yaml")
    _takes(parser, "recording:record", "config json yes server task timeout")
    parser.add_argument("--repeats", type=_whole, metavar="N", help="default: up to 3, or 1 if it writes")
    _flag(parser, "--allow-writes", "let every call reach the real server, not only read-only ones")


def _run(parser: Parser) -> None:
    """replay under changed tools, and give verdicts"""
    _takes(parser, "experiment:run", "config json yes server tasks fixture responses runs")
    parser.add_argument("--prompt", help="in place of the task's own")
    parser.add_argument("--operator", action="append", default=[], metavar="OP", help="repeatable, or `all`")
    parser.add_argument("--against", metavar="NEW", help="a real upgrade: a manifest, fixture, URL or server command")
    parser.add_argument("--against-agent", metavar="NAME", help="another entry under `agents`, on the same tools")
    _flag(parser, "--blame", "narrow a regression to the fewest changes")
    parser.add_argument("--repeats", type=_whole, metavar="N", help="most runs per arm; default: 30")
    _flag(parser, "--no-adaptive", "take all the runs, even when the verdict is clear")
    parser.add_argument("--shard", type=_shard, metavar="I/N", help="run only this share of the comparisons")
    _flag(parser, "--live-reads", "send missed calls to read-only tools to the real server")
    _flag(parser, "--dry-run", "show the plan and its cost, and stop")
    _flag(parser, "--fresh", "do not resume an interrupted experiment")
    _flag(parser, "--allow-inconclusive", "exit 0, not 6, when nothing was established")
    _takes(parser, "experiment:run", "seed timeout budget wall jobs junit markdown html")
    for accepted in (
        "--force",
        "--replay-discovered-values",
    ):  # from mcp-drifter, where they turn on what is usual here
        _flag(parser, accepted, argparse.SUPPRESS)


def _report(parser: Parser, handler: str = "experiment:report") -> None:
    """show a stored result again, or merge shards"""
    parser.add_argument("files", nargs="*", metavar="RESULT", help="output of `run --json`; default: the latest stored")
    parser.add_argument("--experiment", metavar="ID", help="default: the latest")
    _takes(parser, handler, "config json task runs junit markdown html")


def _score(parser: Parser) -> None:
    """judge stored runs under today's assertions and policy"""
    _report(parser, "experiment:score")


def _diff(parser: Parser) -> None:
    """compare two manifests, by default recorded against live"""
    parser.add_argument("old", nargs="?", metavar="OLD", help="a manifest, fixture, URL or server command")
    parser.add_argument(
        "new", nargs="?", metavar="NEW", help="the same; given alone, it is compared with the recorded one"
    )
    _takes(parser, "manifests:diff", "config json server")


def _mutate(parser: Parser) -> None:
    """show what an operator does to a manifest"""
    parser.add_argument("manifest", metavar="MANIFEST", help="a manifest, fixture, URL or server command")
    parser.add_argument("--operator", required=True, metavar="OP", help="see docs/operators.md")
    _takes(parser, "manifests:mutate", "config json server seed")


def _observe(parser: Parser) -> None:
    """the recording proxy; with `-- COMMAND` it needs no config"""
    _takes(parser, "observe:observe", "config server listen")
    parser.add_argument("--url", help="a Streamable HTTP server, in place of one from the config")
    parser.add_argument(
        "--header", action="append", default=[], metavar="NAME", help="send the variable NAME as that header"
    )
    parser.add_argument("--bearer", metavar="VARIABLE", help="send this variable as a bearer token")
    parser.add_argument("--wired", help=argparse.SUPPRESS)


def _replay_serve(parser: Parser) -> None:
    """serve recordings as an MCP server"""
    _takes(parser, "replay:serve", "config server task fixture responses runs seed listen")
    parser.add_argument("--mutate", metavar="OP", help="serve the manifest as this operator changes it")
    parser.add_argument("--raw-dir", help=argparse.SUPPRESS)


def _stats(parser: Parser) -> None:
    """calls, errors and latency for each tool in the corpus"""
    _takes(parser, "recording:stats", "config json server runs")


def _coverage(parser: Parser) -> None:
    """how much of a new session replay would answer"""
    _takes(parser, "replay:coverage", "config json server task fixture runs seed")
    _flag(parser, "--curve", "also show it against the size of the corpus")
    parser.add_argument("--samples-per-size", type=_whole, default=5, metavar="N", help="default: 5")


def _prune(parser: Parser) -> None:
    """delete old recordings from the corpus"""
    _takes(parser, "recording:prune", "config json yes runs")
    parser.add_argument("--older-than", type=_amount, default=30, metavar="DAYS", help="default: 30")


def _fixture(parser: Parser) -> None:
    """check fixtures, and let git see them"""
    action = _group(parser)
    check = action("check", "validate fixtures, and scan them for secrets and personal data")
    check.add_argument("names", nargs="*", metavar="TASK", help="tasks or files; default: all")
    _takes(check, "recording:check_fixtures", "config json")
    approve = action("approve", "let git see a fixture")
    approve.add_argument("name", nargs="?", metavar="TASK")
    _takes(approve, "recording:approve_fixture", "config json yes")


def _watch(parser: Parser) -> None:
    """run the tasks as canaries, and compare with earlier cycles"""
    _takes(parser, "watch:watch", "config json yes tasks timeout jobs budget wall markdown html exec")
    _flag(parser, "--golden", "add this cycle to the golden baseline")
    parser.add_argument("--repeats", type=_whole, metavar="N", help="runs of each task; default: 10")
    action = _group(parser, required=False)
    _takes(
        action("report", "compare the latest stored cycle, running nothing"),
        "watch:report",
        "config json markdown html",
    )
    bring = action("import", "store cycles that were logged elsewhere, and compare the last")
    bring.add_argument("file", metavar="FILE", help="JSON Lines, a run on each")
    _flag(bring, "--golden", "add them to the golden baseline")
    _takes(bring, "watch:import_cycles", "config json markdown html exec")
    golden = action("golden", "make these cycles the golden baseline, in place of the present one")
    golden.add_argument("cycles", nargs="+", type=_whole, metavar="CYCLE", help="by number")
    _takes(golden, "watch:set_golden", "config json")


def _tasks(parser: Parser) -> None:
    """find recurring workflows, and turn them into tasks"""
    action = _group(parser)
    mine = action("mine", "propose tasks, with the assertions that held")
    _takes(mine, "tasks:mine", "config json server runs")
    approve = action("approve", "add a proposed task to drifter.yaml")
    approve.add_argument("name", nargs="?", metavar="TASK")
    approve.add_argument("--prompt", help="what the agent is asked, which the corpus does not hold")
    _takes(approve, "tasks:approve", "config json server runs yes")


def _doctor(parser: Parser) -> None:
    """check the config, servers, agent and coverage"""
    _takes(parser, "project:doctor", "config json")
    parser.add_argument("--timeout", type=_amount, default=30, metavar="S", help="for each server; default: 30")


def _schema(parser: Parser) -> None:
    """print the JSON Schema of drifter.yaml, or of a result"""
    parser.add_argument("subject", choices=["config", "result"])
    _takes(parser, "project:schema", "")


_BUILDERS: list[Callable[[Parser], None]] = [_demo, _init, _record, _run, _report, _score, _diff, _mutate]
_BUILDERS += [_observe, _replay_serve, _stats, _coverage, _prune, _fixture, _tasks, _watch, _doctor, _schema]
COMMANDS = {build.__name__[1:].replace("_", "-"): build for build in _BUILDERS}


def build_parser(only: str | None = None) -> Parser:
    parser = Parser(
        prog="drifter",
        description="Find out whether your agent survives a change to its MCP tools.",
        epilog='Start with: drifter init; drifter record "what the agent should do"; drifter run',
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"drifter {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, build in COMMANDS.items():
        if only in (None, name):
            build(commands.add_parser(name, help=build.__doc__, description=build.__doc__, allow_abbrev=False))
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    """Only the command that was asked for is built, which `observe` notices at start-up."""
    cut = argv.index("--") if argv[:1] == ["observe"] and "--" in argv else len(argv)
    args = build_parser(argv[0] if argv and argv[0] in COMMANDS else None).parse_args(argv[:cut] or ["--help"])
    args.command = argv[cut + 1 :]
    return args
