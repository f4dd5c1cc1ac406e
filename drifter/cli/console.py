"""Talking to the user: results on stdout, and questions and progress on stderr."""

import contextlib
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from drifter.base.errors import UsageError
from drifter.base.files import write_atomically
from drifter.base.text import printable, say
from drifter.report.document import Block

_QUIET_SECONDS = 30


def show(blocks: Sequence[Block], *, aside: bool = False) -> None:
    from drifter.report import terminal

    stream = sys.stderr if aside else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="replace")
    terminal.show(blocks, stream)


def print_json(result: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    sys.stdout.flush()


def present(args: Namespace, result: object, blocks: Sequence[Block], title: str = "Drifter") -> None:
    if args.json:
        print_json(result)
    else:
        show(blocks)
    if getattr(args, "markdown", None):
        from drifter.report.markdown import markdown

        save(args.markdown, markdown(blocks))
    if getattr(args, "html", None):
        from drifter.report.page import page

        save(args.html, page(title, blocks))


def save(name: str, text: str) -> None:
    path = Path(name)
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_text(text, encoding="utf-8")
    else:
        write_atomically(path, text, mode=0o666)


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask(question: str) -> bool:
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def confirm(args: Namespace, question: str) -> None:
    if args.yes:
        return
    if not at_terminal():
        raise UsageError("There is no terminal to ask on. Pass --yes to go ahead.")
    if not ask(question):
        raise UsageError("Nothing was done.")


@contextlib.contextmanager
def progress(first: str = "starting", *, animated: bool = True) -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield _now_and_then()
    elif not animated:
        yield lambda line: print(printable(line), file=sys.stderr)
    else:
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(first) as status:
            yield lambda line: status.update(Text(printable(line)))


def _now_and_then() -> Callable[[str], None]:
    """For a log, which should show that a long command is alive and no more."""
    due = time.monotonic() + _QUIET_SECONDS

    def tell(line: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _QUIET_SECONDS
            say(line)

    return tell
