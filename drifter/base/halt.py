"""Stopping everything that runs, from any thread."""

import contextlib
from collections.abc import Callable, Iterator


class Halt:
    """Ends every running agent at once, and any that starts later."""

    def __init__(self) -> None:
        self.called = False
        self._stops: set[Callable[[], None]] = set()

    def __call__(self) -> None:
        self.called = True
        for stop in list(self._stops):
            stop()

    @contextlib.contextmanager
    def watching(self, stop: Callable[[], None]) -> Iterator[None]:
        self._stops.add(stop)
        if self.called:
            stop()
        try:
            yield
        finally:
            self._stops.discard(stop)
