"""The stdio proxy: raw bytes both ways, and the server's own signals and exit status."""

import contextlib
import os
import signal
import sys
import threading
from typing import NoReturn

from drifter.base.process import Tree
from drifter.wire.tap import Exchange, Tap

_CHUNK = 1 << 16
_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGBREAK")


class _Pump(threading.Thread):
    def __init__(self, source: int, sink: int, exchange: Exchange, from_client: bool, tap: Tap) -> None:
        super().__init__(daemon=True)
        self.source, self.sink, self.exchange, self.from_client, self.tap = source, sink, exchange, from_client, tap
        self.chunks = 0
        self.writing = False

    def run(self) -> None:
        with contextlib.suppress(OSError):
            while chunk := os.read(self.source, _CHUNK):
                # Tapped first, so that a reply can never be seen before its request.
                self.tap(self.exchange, self.from_client, chunk)
                self.chunks += 1
                self.writing = True
                while (written := os.write(self.sink, chunk)) < len(chunk):
                    chunk = chunk[written:]
                self.writing = False
        self.tap(self.exchange, self.from_client, b"")
        # Each side now meets the end of input or the broken pipe that it would have met directly.
        with open(os.devnull, "r+b") as nothing:
            os.dup2(nothing.fileno(), self.sink)
            os.dup2(nothing.fileno(), self.source)

    def drain(self) -> None:
        """Wait for the end of the stream, unless it has gone quiet because a stray process holds it open."""
        chunks = -1
        while self.is_alive() and (self.writing or chunks != self.chunks):
            chunks = self.chunks
            self.join(0.2)


def relay(server: Tree, tap: Tap) -> int:
    """Forward until the server has ended and its output is drained. Returns its status, negative for a signal."""
    assert server.process.stdin and server.process.stdout
    for name in _FORWARDED:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: server.signal(number))
    if sys.platform != "win32":
        os.set_blocking(0, True)
        os.set_blocking(1, True)
    # Whatever else this process does gives way to forwarding within a fraction of a millisecond.
    sys.setswitchinterval(0.0002)
    exchange = Exchange("stdio", "process", last=True)
    requests = _Pump(0, server.process.stdin.fileno(), exchange, True, tap)
    replies = _Pump(server.process.stdout.fileno(), 1, exchange, False, tap)
    requests.start()
    replies.start()
    status = server.process.wait()
    server.kill()
    replies.drain()
    return status


def exit_as(status: int) -> NoReturn:
    """End as the server did, by the same signal if it was one."""
    if status < 0:
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
