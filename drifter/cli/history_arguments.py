"""The actions of `history`, and their options."""

import argparse
from datetime import date, time

from drifter.cli.options import Parser, amount, flag, group, takes, whole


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


def _reads(parser: Parser, handler: str, shared: str = "", days: int | None = None) -> Parser:
    takes(parser, f"history:{handler}", f"json {shared}")
    parser.add_argument("--source", action="append", default=[], metavar="DIR", help="repeatable; default: ~/.claude")
    if days:
        parser.add_argument("--days", type=whole, default=days, metavar="N", help=f"default: {days}")
        flag(parser, "--all", "the whole history")
    return parser


def build(parser: Parser) -> None:
    # Before the action it goes under another name, since the action's own default would replace it.
    parser.add_argument("--source", action="append", default=[], dest="sources", help=argparse.SUPPRESS)
    action = group(parser)
    check = _reads(action("check", "find changes, and tell of each once"), "check", "exec")
    flag(check, "--desktop", "also show each alert as a desktop notice")
    flag(check, "--no-digest", "send no summary on Mondays")
    flag(check, "--dry-run", "judge all of the past afresh, and remember nothing")
    flag(check, "--quiet", "print only if there is an alert")
    flag(_reads(action("status", "the last check, and incidents"), "status"), "--short", "one line, if any is needed")
    _incidents(action("incident", "list, add, close, dismiss or write up incidents"))

    report = _reads(action("report", "figures by day, version or server"), "report", "markdown html", days=21)
    report.add_argument("--by", choices=["day", "version", "server"], default="day")
    cost = _reads(action("cost", "where the tokens went"), "cost", "markdown", days=30)
    cost.add_argument("--by", choices=["thread", "agent", "skill", "plugin", "server", "model", "project", "branch"])
    cost.add_argument("--at", type=_day, metavar="DATE", help="compare the weeks on each side of this day")

    _filters(action("sessions", "the latest sessions")).set_defaults(lens="sessions")
    lens = _filters(action("lens", "findings across sessions"))
    lens.add_argument("lens", choices=["friction", "rewrites", "hygiene", "tooling", "timeline"])
    for name, text, shared in (
        ("show", "a session's turns, redacted", ""),
        ("task", "a past turn as a task", "config new-task"),
    ):
        one = _reads(action(name, text), name, shared)
        one.add_argument("session", metavar="SESSION", help="the start of its id")
        one.add_argument("--turn", metavar="TURN", help="the start of its id")
    _replay(action("replay", "ask another model for the first step of past turns"))

    schedule = _reads(action("schedule", "run `check` from cron"), "schedule", "exec")
    schedule.add_argument("action", choices=["install", "status", "remove"])
    schedule.add_argument("--at", type=_clock, metavar="HH:MM", help="daily at this time; default: hourly")
    flag(schedule, "--no-digest", "send no summary on Mondays")


def _filters(parser: Parser) -> Parser:
    _reads(parser, "lens", "markdown", days=90)
    parser.add_argument("--project", default="", metavar="TEXT", help="only folders whose path holds this")
    parser.add_argument("--session", default="", metavar="ID", help="only this session")
    parser.add_argument("--top", type=whole, default=20, metavar="N", help="default: 20")
    return parser


def _incidents(parser: Parser) -> None:
    action = group(parser)
    texts = {
        "list": "all of them",
        "add": "keep some days out of what counts as usual",
        "close": "end one today",
        "dismiss": "it was none: its days count as usual again",
        "draft": "a bug report in Markdown, of aggregates only",
    }
    for name, text in texts.items():
        one = _reads(action(name, text), "incident")
        one.set_defaults(action=name)
        if name == "add":
            one.add_argument("since", type=_day, metavar="DATE")
            one.add_argument("--until", type=_day, metavar="DATE", help="the first day after it")
            one.add_argument("--kind", default="all", help="default: all")
        elif name != "list":
            one.add_argument("number", type=whole, metavar="NUMBER")


def _replay(parser: Parser) -> None:
    _reads(parser, "replay", "yes seed markdown")
    parser.add_argument("--from", dest="old", metavar="MODEL", help="part of its name; without it, lists what there is")
    parser.add_argument("--to", dest="new", metavar="MODEL")
    parser.add_argument("--turns", type=whole, default=30, metavar="N", help="default: 30")
    parser.add_argument("--draws", type=whole, default=1, metavar="N", help="answers of the old model; default: 1")
    parser.add_argument("--no-control", dest="draws", action="store_const", const=0, help="half the cost; no verdict")
    parser.add_argument("--no-effort", dest="effort", action="store_false", help="do not ask for the recorded effort")
    parser.add_argument("--project", default="", metavar="TEXT", help="only folders whose path holds this")
    parser.add_argument("--mcp-config", metavar="FILE", help="servers to start, so that their tools are offered")
    parser.add_argument("--jobs", type=whole, default=4, metavar="N", help="default: 4")
    parser.add_argument("--timeout", type=amount, default=180, metavar="S", help="for each request; default: 180")
    flag(parser, "--dry-run", "show the cost, and stop")
