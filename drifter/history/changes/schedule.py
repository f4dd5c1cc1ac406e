"""One job that runs `history check`, with launchd, a systemd user timer or cron.

Each of them starts the same small script, which holds the variables and the options. So none of their own rules of
quoting or length bears on those.
"""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Protocol

from drifter.base.errors import UsageError
from drifter.base.files import write_atomically

type Clock = tuple[int, int] | None  # the hour and the minute, or None for hourly
_KEPT = "CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME DRIFTER_DATA_DIR XDG_DATA_HOME DBUS_SESSION_BUS_ADDRESS PATH"
_MINUTE = 17  # of an hourly job


class Scheduler(Protocol):
    def is_here(self) -> bool: ...

    def job(self) -> str | None:
        """What is installed, in the scheduler's own terms."""

    def install(self, script: Path, at: Clock) -> None:
        """In place of the job that it has. If this fails, that one stays."""

    def remove(self) -> None: ...


def _run(*command: str, text: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True)


def _must(*command: str, text: str | None = None) -> None:
    done = _run(*command, text=text)
    if done.returncode:
        raise UsageError(f"`{command[0]}` refused the change ({done.stderr.strip()}). The schedule is as it was.")


def _replacing(files: dict[Path, bytes], *commands: list[str]) -> None:
    """If a command fails, the files are put back, and the commands are run on those."""
    before = {path: path.read_bytes() for path in files if path.exists()}
    for path, content in files.items():
        write_atomically(path, content)
    try:
        for command in commands:
            _must(*command)
    except UsageError:
        for path in files:
            path.unlink()
        for path, content in before.items():
            write_atomically(path, content)
        if before:
            for command in commands:
                _run(*command)
        raise


class Cron:
    _MARK = "# drifter history"

    def is_here(self) -> bool:
        return bool(shutil.which("crontab"))

    def job(self) -> str | None:
        return next((line for line in self._table() if line.endswith(self._MARK)), None)

    def install(self, script: Path, at: Clock) -> None:
        moment = f"{at[1]} {at[0]}" if at else f"{_MINUTE} *"
        command = shlex.join(["/bin/sh", str(script)]).replace("%", "\\%")
        self._keep_others_and([f"{moment} * * * {command} {self._MARK}"])

    def remove(self) -> None:
        self._keep_others_and([])

    def _table(self) -> list[str]:
        done = _run("crontab", "-l")
        if done.returncode and "no crontab" not in done.stderr.lower():
            raise UsageError(f"Your crontab cannot be read ({done.stderr.strip()}), so it was left alone.")
        return done.stdout.splitlines()

    def _keep_others_and(self, own: list[str]) -> None:
        others = [line for line in self._table() if not line.endswith(self._MARK)]
        _must("crontab", "-", text="".join(f"{line}\n" for line in others + own))


class Systemd:
    _TIMER = "drifter-history.timer"

    def __init__(self) -> None:
        self._timer = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user" / self._TIMER
        self._service = self._timer.with_suffix(".service")

    def is_here(self) -> bool:
        return bool(shutil.which("systemctl")) and _run("systemctl", "--user", "show-environment").returncode == 0

    def job(self) -> str | None:
        return str(self._timer) if self._timer.exists() else None

    def install(self, script: Path, at: Clock) -> None:
        moment = f"{at[0]:02}:{at[1]:02}" if at else f"*:{_MINUTE}"
        escaped = str(script).translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("$"): "$$"})
        service = f'[Service]\nType=oneshot\nExecStart=/bin/sh "{escaped}"\nSuccessExitStatus=1 6\n'
        timer = f"[Timer]\nOnCalendar={moment}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n"
        files = {self._service: os.fsencode(service), self._timer: timer.encode()}
        systemctl = ["systemctl", "--user"]
        steps = ["daemon-reload"], ["enable", self._TIMER], ["restart", self._TIMER]
        _replacing(files, *(systemctl + step for step in steps))

    def remove(self) -> None:
        _must("systemctl", "--user", "disable", "--now", self._TIMER)
        self._timer.unlink()
        self._service.unlink(missing_ok=True)
        _run("systemctl", "--user", "daemon-reload")


class Launchd:
    _LABEL = "drifter.history"

    def __init__(self) -> None:
        self._agent = Path.home() / f"Library/LaunchAgents/{self._LABEL}.plist"

    def is_here(self) -> bool:
        return bool(shutil.which("launchctl"))

    def job(self) -> str | None:
        return str(self._agent) if self._agent.exists() else None

    def install(self, script: Path, at: Clock) -> None:
        moment = {"Hour": at[0], "Minute": at[1]} if at else {"Minute": _MINUTE}
        agent = {"Label": self._LABEL, "ProgramArguments": ["/bin/sh", str(script)], "StartCalendarInterval": moment}
        self._unload()
        _replacing({self._agent: plistlib.dumps(agent)}, ["launchctl", "bootstrap", self._domain(), str(self._agent)])

    def remove(self) -> None:
        self._unload()
        self._agent.unlink()

    def _unload(self) -> None:
        _run("launchctl", "bootout", f"{self._domain()}/{self._LABEL}")

    def _domain(self) -> str:
        return f"gui/{Path.home().stat().st_uid}"


def _available() -> dict[str, Scheduler]:
    schedulers: dict[str, Scheduler] = {"launchd": Launchd(), "systemd": Systemd(), "cron": Cron()}
    return {name: scheduler for name, scheduler in schedulers.items() if scheduler.is_here()}


def installed() -> str | None:
    return next(filter(None, (scheduler.job() for scheduler in _available().values())), None)


def install(folder: Path, options: list[str], at: Clock, wanted: str | None) -> None:
    available = _available()
    chosen = available.get(wanted) if wanted else next(iter(available.values()), None)
    if chosen is None:
        missing = wanted or "launchd, systemd or cron"
        raise UsageError(f"There is no {missing} here. Have your own scheduler run `drifter history check` hourly.")
    script = folder.absolute() / "check.sh"
    if "\n" in str(script):
        raise UsageError("A scheduled job cannot have a line break in its path. Set DRIFTER_DATA_DIR to a plainer one.")
    chosen.install(script, at)
    write_atomically(script, _script(options, script.with_suffix(".log")))
    for other in available.values():
        if other is not chosen and other.job():
            other.remove()


def remove(folder: Path) -> None:
    for scheduler in _available().values():
        if scheduler.job():
            scheduler.remove()
    (folder / "check.sh").unlink(missing_ok=True)


def _script(options: list[str], log: Path) -> str:
    exports = [f"export {name}={shlex.quote(os.environ[name])}\n" for name in _KEPT.split() if name in os.environ]
    command = shlex.join([sys.executable, "-P", "-m", "drifter", "history", "check", "--quiet", *options])
    return f"{''.join(exports)}exec {command} >> {shlex.quote(str(log))} 2>&1\n"
