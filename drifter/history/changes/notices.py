"""Telling the user of an alert while they are not looking. A notice holds no private name."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple, Self

import msgspec

from drifter.base.notify import notify
from drifter.base.text import count, say
from drifter.history.changes.check import Checked
from drifter.history.store import Store

_APPLESCRIPT = ("on run given", "display notification item 2 of given with title item 1 of given", "end run")
_NOTIFIERS = (["notify-send"], ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line))])
_WEEK_HOURS = 7 * 24
_MOST_KEPT = 50


class Notice(NamedTuple):
    kind: str
    title: str
    message: str


class Notices:
    """As a context, it also tells of a check that fails, at most once in 20 hours."""

    def __init__(self, store: Store, command: str | None, desktop: bool) -> None:
        self._store, self._command, self._desktop = store, command, desktop
        self._is_heard = bool(command or desktop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, Exception) and self._is_heard and self._is_due("failure", 20):
            self._tell([Notice("failure", "Drifter: the check failed", "Run `drifter history check` to see why.")])

    def send(self, checked: Checked, *, digest: bool) -> None:
        if self._is_heard:
            self._tell(list(self._due(checked, digest=digest)))

    def _due(self, checked: Checked, *, digest: bool) -> Iterator[Notice]:
        for alert in checked.alerts:
            version = f", on version {alert.version}" if alert.version else ""
            cost = f" That is {alert.cost}." if alert.cost else ""
            message = f"{alert.stream.title}, since {alert.since}{version}.{cost} See `drifter history status`."
            yield Notice(alert.kind, f"Drifter: {alert.kind}", message)
        for warning in checked.warnings:
            if self._is_due(f"{warning.client} {warning.kind}", _WEEK_HOURS):
                yield Notice("warning", f"Drifter: early warning of {warning.kind}", f"{warning.text}.")
        if digest and date.today().weekday() == 0 and self._is_due("digest", 48):
            doubt = " The check can establish nothing: run `drifter history check`." if checked.doubts else ""
            yield Notice("digest", "Drifter: this week", f"{count(len(checked.open), 'open incident')}.{doubt}")

    def _tell(self, notices: list[Notice]) -> None:
        if self._command:
            self._pass_on(self._command, notices)
        if self._desktop:
            for notice in notices:
                _show(notice)

    def _pass_on(self, command: str, notices: list[Notice]) -> None:
        """An alert is new only once, so one that the command did not take is kept for the next check."""
        untold = msgspec.json.decode(self._store.note("untold") or b"[]", type=list[Notice]) + notices
        while untold and notify(command, *untold[0]):
            del untold[0]
        self._store.keep("untold", msgspec.json.encode(untold[-_MOST_KEPT:]))
        if untold:
            say(f"the next check will try {count(len(untold), 'notice')} again.")

    def _is_due(self, what: str, hours: float) -> bool:
        """True at most once in this long."""
        is_due = time.time() - (self._store.note(f"{what} told") or 0) > hours * 3600
        if is_due:
            self._store.keep(f"{what} told", time.time())
        return is_due


def _show(notice: Notice) -> None:
    for program, *flags in _NOTIFIERS:
        if shutil.which(program):
            subprocess.run([program, *flags, notice.title, notice.message], capture_output=True, check=False)
