"""The actions of `history`, and their options."""

import argparse
from datetime import date, time

from drifter.cli.options import Parser, amount, flag, group, takes, whole

_CLIENTS = ("claude-code", "codex", "gemini")
_VIEWS = ("thread", "agent", "skill", "plugin", "server", "model", "project", "branch", "client", "session", "day")


def build(parser: Parser) -> None:
    # Before the action it goes under another name, since the action's own default would replace it.
    parser.add_argument("--source", action="append", default=[], dest="sources", help=argparse.SUPPRESS)
    action = group(parser)
    for add in _ACTIONS:
        add(action(add.__name__[1:], add.__doc__ or ""))


def _day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise argparse.ArgumentTypeError(f"`{text}` is not a date such as 2027-01-31") from None


def _clock(text: str) -> tuple[int, int]:
    try:
        found = time.fromisoformat(text.zfill(5))
    except ValueError:
        raise argparse.ArgumentTypeError(f"`{text}` is not a time such as 09:30") from None
    return found.hour, found.minute


def _reads(parser: Parser, handler: str, shared: str = "", source: str = "default: each client's own") -> None:
    takes(parser, f"history.{handler}", f"json {shared}")
    parser.add_argument("--source", action="append", default=[], metavar="DIR", help=f"repeatable; {source}")


def _selects(parser: Parser, days: int | None) -> None:
    parser.add_argument("--days", type=whole, default=days, metavar="N", help=f"default: {days or 'all'}")
    flag(parser, "--all", "the whole history")
    parser.add_argument("--client", choices=_CLIENTS, help="only this one")


def _project(parser: Parser) -> None:
    parser.add_argument("--project", default="", metavar="TEXT", help="only folders whose path holds this")


def _top(parser: Parser, default: int, what: str = "rows") -> None:
    parser.add_argument("--top", type=whole, default=default, metavar="N", help=f"most {what}; default: {default}")


def _selects_sessions(parser: Parser, days: int) -> None:
    _selects(parser, days)
    _project(parser)
    parser.add_argument("--session", default="", metavar="ID", help="only this session")


def _names_a_turn(parser: Parser) -> None:
    parser.add_argument("session", metavar="SESSION", help="its id, as `sessions` shows it")
    parser.add_argument("--turn", metavar="TURN", help="its id, as `show` shows it")


def _check(parser: Parser) -> None:
    """find changes, and tell of each once"""
    _reads(parser, "changes:check", "exec html")
    flag(parser, "--desktop", "also show each alert as a desktop notice")
    flag(parser, "--no-digest", "send no summary on Mondays")
    flag(parser, "--dry-run", "judge all of the past afresh, and remember nothing")
    flag(parser, "--quiet", "print nothing if all is well")


def _status(parser: Parser) -> None:
    """the last check, and incidents"""
    _reads(parser, "changes:status")
    flag(parser, "--short", "one line, if any is needed")
    flag(parser, "--stdin", "the same, and take the plan's limits from Claude Code's status line input")


def _incident(parser: Parser) -> None:
    """list, add, close, dismiss or write up incidents"""
    action = group(parser)
    texts = {
        "list": "all of them",
        "add": "keep some days out of what counts as usual",
        "close": "end one today",
        "dismiss": "it was none: its days count as usual again",
        "draft": "a bug report in Markdown, of aggregates only",
    }
    for name, text in texts.items():
        one = action(name, text)
        _reads(one, "changes:incident")
        one.set_defaults(action=name)
        if name == "add":
            one.add_argument("since", type=_day, metavar="DATE")
            one.add_argument("--until", type=_day, metavar="DATE", help="the first day after it")
            one.add_argument("--kind", default="all", help="default: all")
        elif name != "list":
            one.add_argument("number", type=whole, metavar="NUMBER")


def _calibrate(parser: Parser) -> None:
    """how small a change `check` would find in your own history"""
    _reads(parser, "changes:calibrate", "seed markdown")


def _schedule(parser: Parser) -> None:
    """run `check` every hour or day"""
    _reads(parser, "changes:schedule", "exec")
    parser.add_argument("action", choices=["install", "status", "remove"])
    parser.add_argument("--at", type=_clock, metavar="HH:MM", help="daily at this time; default: hourly")
    parser.add_argument("--scheduler", choices=["launchd", "systemd", "cron"], help="default: the first that is here")
    flag(parser, "--no-digest", "send no summary on Mondays")


def _report(parser: Parser) -> None:
    """what changed, and figures by day, version or server"""
    _reads(parser, "figures:report", "markdown html")
    _selects(parser, 21)
    parser.add_argument("--by", choices=["day", "version", "server"], default="day")


def _cost(parser: Parser) -> None:
    """where the tokens and the dollars went"""
    _reads(parser, "figures:cost", "markdown")
    _selects_sessions(parser, 30)
    parser.add_argument("--by", choices=_VIEWS)
    parser.add_argument("--at", type=_day, metavar="DATE", help="compare the weeks on each side of this day")


def _quota(parser: Parser) -> None:
    """what a point of your plan's weekly limit buys"""
    _reads(parser, "figures:quota", "markdown")


def _sessions(parser: Parser) -> None:
    """the latest sessions"""
    _reads(parser, "figures:lens", "markdown")
    _selects_sessions(parser, 90)
    _top(parser, 20)
    parser.set_defaults(lens="sessions")


def _lens(parser: Parser) -> None:
    """findings across sessions"""
    _sessions(parser)
    parser.add_argument(
        "lens", nargs="?", default=None, metavar="LENS", help="a name or an .sql file; default: list them"
    )


def _show(parser: Parser) -> None:
    """a session's turns, redacted"""
    _reads(parser, "turns:show")
    _names_a_turn(parser)


def _peek(parser: Parser) -> None:
    """what is read from a transcript, with each text reduced to its length"""
    _reads(parser, "turns:peek")
    parser.add_argument("session", nargs="?", metavar="SESSION", help="its id or its file; default: the newest")
    _top(parser, 40)


def _task(parser: Parser) -> None:
    """a past turn as a task"""
    _reads(parser, "turns:task", "config new-task")
    _names_a_turn(parser)


def _replay(parser: Parser) -> None:
    """ask another model for the first step of past turns"""
    _reads(parser, "turns:replay", "yes seed markdown")
    parser.add_argument("--from", dest="old", metavar="MODEL", help="part of its name; without it, lists what there is")
    parser.add_argument("--to", dest="new", metavar="MODEL")
    parser.add_argument("--turns", type=whole, default=30, metavar="N", help="default: 30")
    parser.add_argument("--draws", type=whole, default=1, metavar="N", help="answers of the old model; default: 1")
    parser.add_argument("--no-control", dest="draws", action="store_const", const=0, help="half the cost; no verdict")
    parser.add_argument("--no-effort", dest="effort", action="store_false", help="do not ask for the recorded effort")
    _project(parser)
    parser.add_argument("--mcp-config", metavar="FILE", help="servers to start, so that their tools are offered")
    parser.add_argument("--jobs", type=whole, default=4, metavar="N", help="default: 4")
    parser.add_argument("--timeout", type=amount, default=180, metavar="S", help="for each request; default: 180")
    flag(parser, "--dry-run", "show the cost, and stop")


def _recall(parser: Parser) -> None:
    """search past turns"""
    _reads(parser, "text:recall")
    parser.add_argument("words", nargs="+", metavar="WORD")
    _selects(parser, None)
    _project(parser)
    _top(parser, 8, "hits")
    flag(parser, "--meaning", "by meaning, with a small local model; needs the `meaning` extra")
    parser.add_argument("--model", metavar="NAME", help="another such model, or its folder")


def _why(parser: Parser) -> None:
    """the turn that wrote a line of code"""
    _reads(parser, "text:why")
    parser.add_argument("target", metavar="FILE[:LINE[-LINE]] | COMMIT")


def _estimate(parser: Parser) -> None:
    """what `judge` would spend, and has spent"""
    _reads(parser, "text:judge", "markdown")
    _selects_sessions(parser, 30)
    _top(parser, 20, "sessions")
    parser.set_defaults(dry_run=True)


def _judge(parser: Parser) -> None:
    """have your own client write a synopsis of each session"""
    _estimate(parser)
    takes(parser, "history.text:judge", "yes")
    parser.add_argument("--model", metavar="NAME", help="default: haiku in Claude Code, else the client's own")
    parser.add_argument("--dry-run", action="store_true", default=False, help="the same as `estimate`")


def _forget(parser: Parser) -> None:
    """delete the index and the synopses"""
    _reads(parser, "text:forget", source="also take this folder's sessions out of the history")


_ACTIONS = (
    *(_check, _status, _incident, _calibrate, _schedule),
    *(_report, _cost, _quota, _sessions, _lens),
    *(_show, _peek, _task, _replay),
    *(_recall, _why, _judge, _estimate, _forget),
)
