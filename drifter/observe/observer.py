"""The boundary between forwarding and recording: nothing that goes wrong on this side reaches the wire."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Protocol

from drifter.base.files import private_folder
from drifter.base.text import say
from drifter.privacy.rules import Rules
from drifter.wire.tap import Exchange

if TYPE_CHECKING:
    from drifter.corpus.shape import Shaper
    from drifter.observe.sessions import Sessions

# Working in batches keeps the recorder out of the way of replies, and still well inside a client's kill timer.
BATCH_SECONDS = 0.04
MAX_BACKLOG = 512 << 20


class Server(Protocol):
    """`settings` and `command` are what it was given, so that the secrets among them are known."""

    @property
    def name(self) -> str: ...
    @property
    def settings(self) -> Mapping[str, str]: ...
    @property
    def command(self) -> Sequence[str]: ...
    @property
    def rules(self) -> Rules: ...


class Folders(Protocol):
    @property
    def root(self) -> Path: ...
    @property
    def store(self) -> Path: ...
    @property
    def runs(self) -> Path: ...


class Observer:
    def __init__(self, server: Server, folders: Folders) -> None:
        self._server, self._root, self._store, self._runs = server, folders.root, folders.store, folders.runs
        self._queue: SimpleQueue[tuple[Exchange, bool, bytes, float] | None] = SimpleQueue()
        self._closing = threading.Event()
        self._offered = self._taken = 0
        self._overrun = False
        self._sessions: Sessions | None = None
        self._said: set[str] = set()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def tap(self, exchange: Exchange, from_client: bool, chunk: bytes) -> None:
        self._offered += len(chunk)
        if self._offered - self._taken > MAX_BACKLOG:
            self._overrun = True
        if not self._overrun:
            self._queue.put((exchange, from_client, chunk, time.monotonic()))

    def close(self) -> None:
        self._closing.set()
        self._queue.put(None)
        self._thread.join()
        if self._overrun:
            self._warn("traffic came faster than it could be recorded, from that point on")

    def _run(self) -> None:
        idle = True
        while (seen := self._queue.get()) is not None:
            if idle:
                self._closing.wait(BATCH_SECONDS)
            self._guarded(self._take, *seen)
            idle = self._queue.empty()
        if self._sessions:
            self._guarded(self._sessions.close, time.monotonic())

    def _take(self, exchange: Exchange, from_client: bool, chunk: bytes, at: float) -> None:
        self._taken += len(chunk)
        sessions = self._sessions = self._sessions or self._start()
        for data in sessions.frames(exchange, from_client, chunk):
            self._guarded(sessions.take, exchange, from_client, data, at)
        if not chunk and not from_client:
            sessions.ended(exchange, at)

    def _guarded(self, work: Callable[..., None], *arguments: object) -> None:
        """An error's own text may quote the traffic, so only its kind is told."""
        try:
            work(*arguments)
        except OSError as error:
            self._warn(f"{self._runs} cannot be written ({error.strerror})")
        except (ValueError, RecursionError):
            self._warn("it is not JSON-RPC, or nests too deeply")
        except Exception as error:
            self._warn(f"of a bug in Drifter ({type(error).__name__})")

    def _warn(self, reason: str) -> None:
        if reason not in self._said:
            self._said.add(reason)
            with contextlib.suppress(OSError):
                say(f"a message was forwarded but not recorded, because {reason}.")

    def _start(self) -> "Sessions":
        """Imported here, so that forwarding starts without waiting for any of it."""
        from drifter.observe.sessions import Sessions

        return Sessions(self._runs, self._server.name, cache(self._shaper), self._warn)

    def _shaper(self) -> "Shaper":
        from drifter.corpus.shape import Shaper
        from drifter.corpus.tokens import load_key
        from drifter.privacy.redactor import Redactor
        from drifter.trace.normalise import Scrubber

        self._root.stat()  # a project that has moved must not be made again in its old place
        if self._store in self._runs.parents:
            private_folder(self._store)
        redactor = Redactor.for_server(self._server.settings, self._server.command, self._server.rules)
        return Shaper(load_key(self._store, create=True), Scrubber(str(self._root), redactor))
