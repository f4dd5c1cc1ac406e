"""Every command and its options."""

import argparse
from collections.abc import Callable

from drifter import __version__
from drifter.base.errors import UsageError
from drifter.cli.options import Parser, amount, flag, group, inherit_options, shard, takes, whole

_OPERATORS = (
    "Operators: description_update, parameter_description_update, tool_addition, tool_integration, tool_rename, "
    "parameter_rename, tool_merge, parameter_addition, parameter_removal, constraint_change, interface_refactor, "
    "result_rename and tool_fault."
)


def _demo(parser: Parser) -> None:
    """see the whole loop, with no key, network or config"""
    takes(parser, "demo:demo", "json")


def _init(parser: Parser) -> None:
    """write drifter.yaml from your clients' configs"""
    takes(parser, "project:init", "config json yes")
    direction = parser.add_mutually_exclusive_group()
    direction.add_argument("--wire", action="store_true", help="also point the clients at `drifter observe`")
    direction.add_argument("--unwire", action="store_true", help="undo --wire")
    flag(parser, "--force", "replace an existing drifter.yaml")
    parser.add_argument("--search-root", metavar="DIR", help="the project whose client configs to read")


def _record(parser: Parser) -> None:
    """run the agent live and keep what it saw as a fixture"""
    parser.add_argument("prompt", nargs="?", help="a new one becomes a task in drifter.yaml")
    takes(parser, "record:record", "config json yes server new-task timeout")
    flag(parser, "--all", "every task in drifter.yaml")
    parser.add_argument(
        "--repeats", type=whole, metavar="N", help="default: up to 3, or 1 if it writes to a live server"
    )
    flag(parser, "--allow-writes", "let every call reach the real server, not only read-only ones")
    flag(parser, "--replace", "set the task's earlier recordings aside")
    flag(parser, "--missed", "run no agent, and send the requests that the last run missed")


def _experiment(parser: Parser, handler: str) -> None:
    takes(parser, handler, "config json yes server tasks fixture responses runs")
    parser.add_argument("--prompt", help="in place of the task's own")
    parser.add_argument("--shard", type=shard, metavar="I/N", help="run only this share of the work")
    flag(parser, "--live-reads", "send missed calls to read-only tools to the real server")
    flag(parser, "--dry-run", "show the plan and its cost, and stop")
    flag(parser, "--fresh", "do not resume an interrupted experiment")
    flag(parser, "--allow-inconclusive", "exit 0, not 6, when nothing was established")
    takes(parser, handler, "timeout budget wall jobs junit markdown html")


def _test(parser: Parser) -> None:
    """does today's agent still do the recorded jobs?"""
    _experiment(parser, "experiment:test")
    parser.add_argument("--repeats", type=whole, metavar="N", help="runs of each task even if all is well; default: 1")


def _verify(parser: Parser) -> None:
    """does this server still give the recorded results?"""
    parser.add_argument("new", nargs="?", metavar="NEW", help="a server's command or URL; default: the config's")
    takes(parser, "verify:verify", "config json yes server tasks junit markdown html")
    parser.add_argument("--timeout", type=amount, default=60, metavar="S", help="for each call; default: 60")
    flag(parser, "--refresh", "offer the new results to each fixture that is merely stale")
    flag(parser, "--dry-run", "show what would be sent, and stop")


def _run(parser: Parser) -> None:
    """does the agent survive this change to its tools?"""
    usual = "default: description_update, tool_addition and parameter_rename"
    parser.add_argument("--operator", action="append", default=[], metavar="OP", help=f"repeatable, or `all`; {usual}")
    parser.epilog = _OPERATORS
    parser.add_argument("--against", metavar="NEW", help="a real upgrade: a server's command or URL, or a manifest")
    flag(parser, "--interface-only", "send the upgrade no call, and answer with the old results")
    parser.add_argument("--against-agent", metavar="NAME", help="another entry under `agents`, on the same tools")
    flag(parser, "--blame", "narrow a regression to the fewest changes")
    flag(parser, "--quick", "one run a task while all is well, as in `test`")
    parser.add_argument("--repeats", type=whole, metavar="N", help="most runs per arm; default: 45")
    flag(parser, "--no-adaptive", "take all the runs, even when the verdict is clear")
    takes(parser, "experiment:run", "seed")
    _experiment(parser, "experiment:run")


def _report(parser: Parser, handler: str = "experiment:report") -> None:
    """show a stored result again, or merge shards"""
    parser.add_argument("files", nargs="*", metavar="RESULT", help="output of `run --json`; default: the latest stored")
    parser.add_argument("--experiment", metavar="ID", help="default: the latest")
    takes(parser, handler, "config json task runs junit markdown html")


def _score(parser: Parser) -> None:
    """judge stored runs under today's assertions and policy"""
    _report(parser, "experiment:score")


def _diff(parser: Parser) -> None:
    """compare two manifests, by default recorded against live"""
    parser.add_argument("old", nargs="?", metavar="OLD", help="a manifest, fixture, URL or server command")
    parser.add_argument("new", nargs="?", metavar="NEW", help="the same; one alone is set against the recorded one")
    takes(parser, "manifests:diff", "config json server")


def _mutate(parser: Parser) -> None:
    """show what an operator does to a manifest"""
    parser.add_argument("manifest", metavar="MANIFEST", help="a manifest, fixture, URL or server command")
    parser.add_argument("--operator", required=True, metavar="OP", help="one of those below")
    parser.epilog = _OPERATORS
    takes(parser, "manifests:mutate", "config json server seed")


def _observe(parser: Parser) -> None:
    """the recording proxy; with `-- COMMAND` it needs no config"""
    takes(parser, "observe:observe", "config server listen")
    parser.add_argument("--url", help="a Streamable HTTP server, in place of one from the config")
    parser.add_argument("--header", action="append", default=[], metavar="NAME", help="send this variable as a header")
    parser.add_argument("--bearer", metavar="VARIABLE", help="send this variable as a bearer token")
    parser.add_argument("--wired", help=argparse.SUPPRESS)


def _replay_serve(parser: Parser) -> None:
    """serve recordings as an MCP server"""
    takes(parser, "replay:serve", "config server task fixture responses runs seed listen")
    parser.add_argument("--mutate", metavar="OP", help="serve the manifest as this operator changes it")
    parser.epilog = _OPERATORS


def _stats(parser: Parser) -> None:
    """calls, errors and latency for each tool in the corpus"""
    takes(parser, "corpus:stats", "config json server runs")


def _coverage(parser: Parser) -> None:
    """how much of a new session replay would answer"""
    takes(parser, "replay:coverage", "config json server task fixture runs seed")
    flag(parser, "--curve", "also show it against the size of the corpus")
    parser.add_argument("--samples-per-size", type=whole, default=5, metavar="N", help="default: 5")


def _prune(parser: Parser) -> None:
    """delete old recordings from the corpus"""
    takes(parser, "corpus:prune", "config json yes runs")
    parser.add_argument("--older-than", type=amount, default=30, metavar="DAYS", help="default: 30")


def _fixture(parser: Parser) -> None:
    """check fixtures, look after them, and let git see them"""
    action = group(parser)
    for name, handler, shared, text in (
        ("check", "check", "", "validate fixtures, and scan them for secrets and personal data"),
        ("list", "list_recordings", "", "each recording, with its number"),
        ("redact", "redact", "yes", "apply today's rules for secrets to fixtures that were recorded before them"),
    ):
        several = action(name, text)
        several.add_argument("names", nargs="*", metavar="TASK", help="tasks or files; default: all")
        takes(several, f"fixture:{handler}", f"config json {shared}")
    approve = action("approve", "show what is new in a fixture, and let git see it")
    approve.add_argument("name", nargs="?", metavar="TASK")
    flag(approve, "--all", "every fixture with something new")
    takes(approve, "fixture:approve", "config json yes")
    show = action("show", "what a task expects of a run, or one of its recordings")
    show.add_argument("name", nargs="?", metavar="TASK")
    show.add_argument("number", nargs="?", type=whole, metavar="N", help="a recording, as `list` numbers it")
    takes(show, "fixture:show_one", "config json")
    drop = action("drop", "remove one recording")
    drop.add_argument("name", metavar="TASK")
    drop.add_argument("number", type=whole, metavar="N", help="as `list` numbers it")
    takes(drop, "fixture:drop", "config json yes")


def _watch(parser: Parser) -> None:
    """run the tasks as canaries, and compare with earlier cycles"""
    takes(parser, "watch:watch", "config json yes tasks timeout jobs budget wall markdown html exec")
    flag(parser, "--golden", "add this cycle to the golden baseline")
    parser.add_argument("--repeats", type=whole, metavar="N", help="runs of each task; default: 10")
    action = group(parser, required=False)
    report = action("report", "compare the latest stored cycle, running nothing")
    takes(report, "watch:report", "config json markdown html")
    bring = action("import", "store cycles that were logged elsewhere, and compare the last")
    bring.add_argument("file", metavar="FILE", help="JSON Lines, a run on each")
    flag(bring, "--golden", "add them to the golden baseline")
    takes(bring, "watch:import_cycles", "config json markdown html exec")
    golden = action("golden", "make these cycles the golden baseline, in place of the present one")
    golden.add_argument("cycles", nargs="+", type=whole, metavar="CYCLE", help="by number")
    takes(golden, "watch:set_golden", "config json")
    accept = action("acknowledge", "accept the present alerts, which come back only if they grow")
    takes(accept, "watch:acknowledge", "config json")
    inherit_options(parser)


def _tasks(parser: Parser) -> None:
    """find recurring workflows, and turn them into tasks"""
    action = group(parser)
    mine = action("mine", "propose tasks, with the assertions that held")
    takes(mine, "tasks:mine", "config json server runs")
    approve = action("approve", "add a proposed task to drifter.yaml")
    approve.add_argument("name", nargs="?", metavar="TASK")
    approve.add_argument("--prompt", help="what the agent is asked, which the corpus does not hold")
    takes(approve, "tasks:approve", "config json server runs yes")


def _history(parser: Parser) -> None:
    """changes, costs and ready-made tasks from your clients' transcripts"""
    from drifter.cli.history.arguments import build

    build(parser)


def _doctor(parser: Parser) -> None:
    """check the config, servers, agent and coverage"""
    takes(parser, "project:doctor", "config json")
    parser.add_argument("--timeout", type=amount, default=30, metavar="S", help="for each server; default: 30")


def _names(parser: Parser) -> None:
    """what each recorded tool and argument is taken to be"""
    takes(parser, "project:names", "config json server")
    flag(parser, "--words", "print the lists of words that names are read by")


def _schema(parser: Parser) -> None:
    """print the JSON Schema of drifter.yaml, or of a result"""
    parser.add_argument("subject", choices=["config", "result"])
    takes(parser, "reference:schema", "")


def _completion(parser: Parser) -> None:
    """print a script that completes commands in your shell"""
    parser.add_argument("shell", choices=["bash", "zsh"])
    takes(parser, "reference:completion", "")


_BUILDERS: list[Callable[[Parser], None]] = [
    *(_demo, _init, _record, _test, _verify, _run, _report, _score, _diff, _mutate),
    *(_observe, _replay_serve, _stats, _coverage, _prune, _fixture, _tasks),
    *(_watch, _history, _doctor, _names, _schema, _completion),
]
COMMANDS = {build.__name__[1:].replace("_", "-"): build for build in _BUILDERS}


def build_parser(only: str | None = None) -> Parser:
    parser = Parser(
        prog="drifter",
        description="Find out whether your agent still does its job, and will when its MCP tools change.",
        epilog='Start with: drifter init; drifter record "what the agent should do"; drifter test; drifter run',
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"drifter {__version__}")
    commands = parser.add_subparsers(prog=parser.prog, metavar="COMMAND", required=True)
    for name, build in COMMANDS.items():
        if only in (None, name):
            build(commands.add_parser(name, help=build.__doc__, description=build.__doc__, allow_abbrev=False))
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    """Only the command that was asked for is built, which `observe` notices at start-up."""
    cut = argv.index("--") if argv[:1] == ["observe"] and "--" in argv else len(argv)
    parser = build_parser(argv[0] if argv and argv[0] in COMMANDS else None)
    args, stray = parser.parse_known_args(argv[:cut] or ["--help"])
    if stray:
        parser.refuse(argv[0], stray)
    for name, value in vars(args).items():
        if value in ("", [""]) and name not in ("project", "session"):
            option = name.replace("_", "-")
            raise UsageError(f"The value for `{option}` is empty. If it comes from a variable, check that it is set.")
    args.command = argv[cut + 1 :]
    return args
