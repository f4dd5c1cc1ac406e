"""How a transport offers a copy of its traffic to whoever wants one."""

from collections.abc import Callable
from typing import Literal

type Framing = Literal["lines", "body", "events"]


class Exchange:
    """One stdio connection, or one HTTP request with its response."""

    def __init__(self, session: str | None, boundary: str, *, last: bool, started: float | None = None) -> None:
        self.session = session  # None where HTTP has no sessions
        self.boundary = boundary
        self.last = last  # whether the session ends when the server's side of this does
        self.started = started  # when the request left, if its copy comes later
        self.failed = False  # whether HTTP refused it, so that no reply is to come
        self.framing: dict[bool, Framing] = {True: "lines", False: "lines"}  # by whether it comes from the client
        self.compression = {True: "", False: ""}


# Takes the exchange, whether the bytes come from the client, and the bytes; empty ones mark the end. Never blocks.
type Tap = Callable[[Exchange, bool, bytes], None]
