"""The ceilings of one command, enforced call by call."""

import contextlib
import threading
from collections.abc import Callable


class Budget(contextlib.ExitStack):
    def __init__(self, calls: int | None, seconds: float | None, halt: Callable[[], None]) -> None:
        """`halt` ends every run that is under way."""
        super().__init__()
        self.ran_out = ""  # the option that did
        self._calls_left, self._halt, self._lock = calls, halt, threading.Lock()
        if seconds:
            timer = threading.Timer(seconds, self._stop, ["--max-wall-time"])
            timer.start()
            self.callback(timer.cancel)

    def _stop(self, option: str) -> None:
        self.ran_out = self.ran_out or option
        self._halt()

    def allows_a_run(self) -> bool:
        if self._calls_left == 0:
            self.ran_out = self.ran_out or "--budget"
        return not self.ran_out

    def spend_a_call(self) -> bool:
        with self._lock:
            if not self.allows_a_run():
                self._halt()
                return False
            if self._calls_left is not None:
                self._calls_left -= 1
            return True
