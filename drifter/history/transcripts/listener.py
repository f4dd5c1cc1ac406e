"""The one interface between the clients' formats and the rest of `history`.

A *reader* knows one client's format. It is given a transcript line by line, and tells a *listener* what happened, in
words that are the same for every client. One listener makes the store's rows, another a session's turns. Clients
repeat themselves, so a listener may be told of one id several times.

To add a client, write a `Reader` and name it in `clients.py`. Formats are internal and change, so a reader ignores the
types and keys that it does not know, and raises ValueError for a line that it should know and cannot read.
"""

from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol, Self

import msgspec
from msgspec import Raw, Struct

from drifter.history.rows import At, CallOutcome, Event, Response
from drifter.wire.message import text_of

type Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


class Listener(Protocol):
    def prompt(self, at: At, name: str, text: str, project: str) -> None:
        """What a person, or the script that started the session, said."""

    def response(self, response: Response) -> None: ...

    def said(self, at: At, name: str, text: str) -> None:
        """What the model wrote for the user to read."""

    def call(self, at: At, name: str, server: str, tool: str, arguments: Raw) -> None: ...

    def result(self, outcome: CallOutcome, content: Raw) -> None: ...

    def event(self, event: Event) -> None: ...


class Reader(Struct):
    """Its fields are all that it remembers between lines, so a file that has grown is read on from where it ended."""

    CLIENT: ClassVar[str]
    TITLE: ClassVar[str]
    FOLDERS: ClassVar[tuple[str, ...]]  # patterns for those under its home that hold transcripts

    session: str = ""

    @staticmethod
    def home() -> Path:
        raise NotImplementedError

    @classmethod
    def recognising(cls, path: str, first_line: bytes) -> Self | None:
        raise NotImplementedError

    def read(self, data: bytes, listener: Listener) -> None:
        raise NotImplementedError

    def is_main(self, path: str) -> bool:
        """Whether the file holds a session's main thread, and not a subagent's."""
        raise NotImplementedError


def decoded[T](decoder: msgspec.json.Decoder[T], data: bytes | Raw) -> T:
    try:
        return decoder.decode(data)
    except ValueError:
        return decoder.decode(text_of(bytes(data)))  # JavaScript cuts text through the middle of an emoji


_ANYTHING = msgspec.json.Decoder()


def loose(raw: Raw) -> Any:
    """A value that was left undecoded, or None if it is absent or cannot be read."""
    try:
        return decoded(_ANYTHING, raw)
    except (ValueError, RecursionError):
        return None


def raw(value: object) -> Raw:
    return Raw(msgspec.json.encode(value))


_day_of = cache(date.isoformat)


def when(timestamp: str) -> tuple[str, float]:
    """The UTC day, and the time."""
    moment = datetime.fromisoformat(timestamp)
    return _day_of(moment.date()), moment.timestamp()


def text_in(content: Any) -> str:
    """Every client gives a message or a result as a text, or as a list of parts of which some are texts."""
    pieces = content if isinstance(content, list) else [content]
    texts = (piece.get("text") if isinstance(piece, dict) else piece for piece in pieces)
    return "\n".join(text for text in texts if isinstance(text, str))
