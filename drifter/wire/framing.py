"""Bytes in, whole messages out, in linear time and wherever the reads happen to end. An empty chunk is the end."""

import re

MAX_MESSAGE = 256 << 20
_SSE_LINE_END = re.compile(rb"\r\n?")


class Body:
    """One message that lasts until the end of the stream."""

    def __init__(self, limit: int = MAX_MESSAGE) -> None:
        self._parts: list[bytes] = []
        self._size, self._limit = 0, limit
        self.overflowed = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if chunk:
            self._hold(chunk)
            return []
        message = self._take()
        return [message] if message else []

    def _hold(self, part: bytes) -> None:
        self._size += len(part)
        if self._size <= self._limit:
            self._parts.append(part)
        else:
            self._parts.clear()
            self.overflowed = True

    def _take(self) -> bytes:
        message = b"".join(self._parts)
        self._parts.clear()
        self._size = 0
        return message


class Lines(Body):
    """A message on each line. One that is over the limit comes out empty."""

    def feed(self, chunk: bytes) -> list[bytes]:
        if b"\n" not in chunk:
            return super().feed(chunk)
        *lines, rest = chunk.split(b"\n")
        if self._size:
            self._hold(lines[0])
            lines[0] = self._take()
        self._hold(rest)
        return lines


class Events(Body):
    """The data of each server-sent event."""

    def __init__(self, limit: int = MAX_MESSAGE) -> None:
        super().__init__(limit)
        self._lines = Lines(limit)
        self._after_cr = False
        self.last_id: str | None = None  # of the last whole event, so that one which was cut off is sent again
        self._coming_id: str | None = None
        self.retry_seconds = 1.0

    def feed(self, chunk: bytes) -> list[bytes]:
        whole = chunk.removeprefix(b"\n") if self._after_cr else chunk
        self._after_cr = chunk.endswith(b"\r")
        events = []
        if whole:
            for line in self._lines.feed(_SSE_LINE_END.sub(b"\n", whole)):
                name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
                value = value.removeprefix(b" ")
                if not line:
                    events.append(self._take()[1:])
                    self.last_id = self._coming_id
                elif name == b"data":
                    self._hold(b"\n" + value)
                elif name == b"id" and b"\0" not in value:
                    self._coming_id = value.decode(errors="replace")
                elif name == b"retry" and value.isdigit():
                    self.retry_seconds = min(int(value[:9]) / 1000, 60)
        self.overflowed |= self._lines.overflowed
        return [data for data in events if data]

    def continued(self) -> "Events":
        """A parser for the connection that resumes this stream, without any half-received event."""
        fresh = Events(self._limit)
        fresh.last_id = fresh._coming_id = self.last_id
        fresh.retry_seconds = self.retry_seconds
        return fresh
