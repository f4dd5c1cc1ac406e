"""A cron job that runs `history check`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from drifter.base.errors import UsageError

_MARK = "# drifter history"
_KEPT = ("CLAUDE_CONFIG_DIR", "DRIFTER_DATA_DIR", "XDG_DATA_HOME", "DBUS_SESSION_BUS_ADDRESS", "PATH")


def _crontab(*arguments: str, text: str | None = None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(["crontab", *arguments], input=text, capture_output=True, text=True)
    except FileNotFoundError:
        raise UsageError(
            "There is no `crontab` here. Have your own scheduler run `drifter history check` hourly."
        ) from None


def _lines() -> list[str]:
    done = _crontab("-l")
    if done.returncode and "no crontab" not in done.stderr.lower():
        raise UsageError(f"Your crontab cannot be read ({done.stderr.strip()}), so it was left alone.")
    return done.stdout.splitlines()


def installed() -> str | None:
    return next((line for line in _lines() if line.endswith(_MARK)), None)


def set_job(job: str | None) -> None:
    """Replaces Drifter's job, or removes it. Cron takes a whole table or none of it."""
    lines = [line for line in _lines() if not line.endswith(_MARK)] + ([job] if job else [])
    if (done := _crontab("-", text="".join(f"{line}\n" for line in lines))).returncode:
        raise UsageError(f"Cron refused the change ({done.stderr.strip()}). Your crontab is as it was.")


def job_line(at: tuple[int, int] | None, arguments: list[str], log: Path) -> str:
    variables = [f"{name}={os.environ[name]}" for name in _KEPT if name in os.environ]
    command = shlex.join(
        ["env", *variables, sys.executable, "-P", "-m", "drifter", "history", "check", "--quiet", *arguments]
    )
    if "\n" in command:
        raise UsageError("A cron job cannot hold a line break. Put the --exec command in a script.")
    escaped = f"{command} >> {shlex.quote(str(log))} 2>&1".replace("%", "\\%")
    return f"{f'{at[1]} {at[0]}' if at else '17 *'} * * * {escaped} {_MARK}"
