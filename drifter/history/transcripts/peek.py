"""`history peek`: what Drifter takes from a transcript, with every text reduced to its length."""

from msgspec import Raw, Struct
from msgspec.structs import asdict

from drifter.history.rows import At, CallOutcome, Event, Response
from drifter.history.transcripts.clients import reader_for

_SHOWN_AS_THEY_ARE = ("client", "day", "version", "model", "effort", "stop", "miss_reason", "state", "kind")
_LEFT_OUT = ("id", "session", "time", "after", "cached")


class Seen(Struct):
    line: int
    what: str
    fields: dict[str, object]


class _Peek:
    def __init__(self) -> None:
        self.line = 0
        self.seen: list[Seen] = []

    def note(self, what: str, fields: dict[str, object]) -> None:
        logged = {name: value for name, value in fields.items() if name not in _LEFT_OUT and value not in (None, "")}
        for name, value in logged.items():
            if isinstance(value, str | Raw) and name not in _SHOWN_AS_THEY_ARE:
                logged[name] = f"[{len(value)}]"
        self.seen.append(Seen(self.line, what, logged))

    def prompt(self, at: At, name: str, text: str, project: str) -> None:
        self.note("prompt", at._asdict() | {"text": text, "project": project})

    def response(self, response: Response) -> None:
        self.note("response", asdict(response))

    def said(self, at: At, name: str, text: str) -> None:
        self.note("text", {"text": text})

    def call(self, at: At, name: str, server: str, tool: str, arguments: Raw) -> None:
        self.note("call", {"server": server, "tool": tool, "arguments": arguments})

    def result(self, outcome: CallOutcome, content: Raw) -> None:
        self.note("result", asdict(outcome) | {"content": content})

    def event(self, event: Event) -> None:
        self.note("event", {"kind": event.kind, "value": event.value, "detail": event.detail})


def peek(path: str) -> list[Seen]:
    found = _Peek()
    with open(path, "rb") as file:
        reader = reader_for(path, file.readline())
        file.seek(0)
        for found.line, data in enumerate(file, 1):
            try:
                reader.read(data, found)
            except (ValueError, RecursionError) as error:
                _, _, place = str(error).partition(" - at ")  # the rest may quote the line
                found.seen.append(Seen(found.line, "unreadable", {"at": place} if place else {}))
    return found.seen


def most_telling(seen: list[Seen], most: int) -> list[Seen]:
    """The unreadable lines come first."""
    return sorted(seen, key=lambda one: one.what != "unreadable")[:most]
