"""Telling the user of an alert while they are not looking. A notice holds no private name."""

import shutil
import subprocess
import time
from datetime import date
from typing import Self

from drifter.base.notify import notify
from drifter.base.text import count
from drifter.history.check import Checked
from drifter.history.store import Store

_APPLESCRIPT = ("on run given", "display notification item 2 of given with title item 1 of given", "end run")
_NOTIFIERS = (["notify-send"], ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line))])


class Notices:
    """As a context, it also tells of a check that fails, at most once in 20 hours."""

    def __init__(self, store: Store, command: str | None, desktop: bool) -> None:
        self._store, self._command, self._desktop = store, command, desktop
        self._listening = bool(command or desktop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, Exception) and self._listening and _is_due(self._store, "failure told", 20):
            self._tell("failure", "Drifter: the check failed", "Run `drifter history check` to see why.")

    def send(self, found: Checked, *, digest: bool) -> None:
        for alert in found.alerts:
            cost = f" That is {alert.cost}." if alert.cost else ""
            message = f"Since {alert.since}, on version {alert.version}.{cost} See `drifter history status`."
            self._tell(alert.kind, f"Drifter: {alert.kind}", message)
        if self._listening and digest and date.today().weekday() == 0 and _is_due(self._store, "digest told", 48):
            self._tell("digest", "Drifter: this week", f"{count(len(found.open), 'open incident')}.")

    def _tell(self, kind: str, title: str, message: str) -> None:
        if self._command:
            notify(self._command, kind, title, message)
        for program, *flags in _NOTIFIERS if self._desktop else ():
            if shutil.which(program):
                subprocess.run([program, *flags, title, message], capture_output=True, check=False)


def _is_due(store: Store, what: str, hours: float) -> bool:
    """True at most once in this long."""
    if due := time.time() - (store.note(what) or 0) > hours * 3600:
        store.keep(what, time.time())
    return due
