"""The server's end of a connection, whatever is behind it, and serving one on a pair of pipes."""

import contextlib
import os
import threading
from collections.abc import Callable
from typing import IO, Protocol

from drifter.base.process import Tree
from drifter.wire.framing import Lines
from drifter.wire.tap import Exchange, Tap

# Takes one message from the server, on any thread. An empty one says that the server is gone.
type Emit = Callable[[bytes], None]


class Peer(Protocol):
    def send(self, message: bytes) -> None: ...

    def close(self) -> None: ...


type Connect = Callable[[Emit], Peer]


def read_lines(source: int, take: Callable[[bytes], None]) -> None:
    lines, chunk = Lines(), b"\n"
    with contextlib.suppress(OSError):
        while chunk:
            for line in lines.feed(chunk := os.read(source, 1 << 16)):
                if line.strip():
                    take(line)


class LineWriter:
    """Writes whole lines from any thread. A reader that has left is not an error."""

    def __init__(self, sink: int) -> None:
        self._sink: int | None = sink
        self._lock = threading.Lock()

    def __call__(self, message: bytes) -> None:
        data = memoryview(message + b"\n" if message else b"")
        with self._lock, contextlib.suppress(OSError):
            while data and self._sink is not None:
                data = data[os.write(self._sink, data) :]

    def detach(self) -> None:
        """Stop using the descriptor, whose number may be reused once it is closed."""
        self._sink = None


def serve_pipes(connect: Connect, source: int, sink: int) -> None:
    """Serve one client until its input ends."""
    write = LineWriter(sink)
    peer = connect(write)
    try:
        read_lines(source, peer.send)
    finally:
        peer.close()
        write.detach()


class Child:
    """A server that is a process of ours."""

    def __init__(self, tree: Tree, emit: Emit, log: Callable[[bytes], None]) -> None:
        """`log` takes each line of its stderr, if that is a pipe."""
        assert tree.process.stdin
        self._tree, self._stdin = tree, tree.process.stdin
        self._write = LineWriter(self._stdin.fileno())
        sides = (tree.process.stdout, emit, lambda: emit(b"")), (tree.process.stderr, log, lambda: None)
        self._readers = [threading.Thread(target=self._read, args=side, daemon=True) for side in sides if side[0]]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _read(stream: IO[bytes], take: Callable[[bytes], None], then: Callable[[], None]) -> None:
        with stream:
            read_lines(stream.fileno(), take)
        then()

    def send(self, message: bytes) -> None:
        self._write(message)

    def close(self) -> None:
        self._write.detach()
        self._stdin.close()
        self._tree.stop(grace=2)
        for reader in self._readers:
            reader.join(1)


class Tapped:
    """A peer whose traffic is copied to a tap, as one session."""

    def __init__(self, connect: Connect, tap: Tap, boundary: str, emit: Emit) -> None:
        self._tap, self._emit = tap, emit
        self._exchange = Exchange(os.urandom(8).hex(), boundary, last=True)
        self._peer = connect(self._received)

    def _received(self, message: bytes) -> None:
        if message:
            self._tap(self._exchange, False, message + b"\n")
        self._emit(message)

    def send(self, message: bytes) -> None:
        self._tap(self._exchange, True, message + b"\n")
        self._peer.send(message)

    def close(self) -> None:
        self._peer.close()
        self._tap(self._exchange, False, b"")
